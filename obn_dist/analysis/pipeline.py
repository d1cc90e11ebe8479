"""One survey's work, and the functions that tasks run on it, in process or on Ray alike."""

import time
from collections import Counter
from collections.abc import Sequence
from contextlib import AbstractContextManager
from secrets import token_hex
from typing import Any

import pandas as pd
import pyarrow as pa

from obn_dist.analysis.record import Best
from obn_dist.analysis.replicates import Replicate, encode
from obn_dist.analysis.tally import network_table
from obn_dist.analysis.verdicts import gather_evidence
from obn_dist.catalogue import METHOD_SETTINGS, METHODS
from obn_dist.cluster.parts import Held, holding
from obn_dist.cluster.score_cache import Channel
from obn_dist.errors import InputError
from obn_dist.learners.imputation import complete
from obn_dist.learners.protocol import Found, Problem, Stage, learner_for, solve
from obn_dist.learners.rules import Rules, build_rules, within_sample
from obn_dist.model.fitting import fit_network, replicate_estimates
from obn_dist.settings import Settings
from obn_dist.streams import FULL_DATA
from obn_dist.survey.resampling import draw
from obn_dist.survey.sample import Sample
from obn_dist.survey.survey import Survey

_SECONDS_PER_ROW_AND_PAIR = 1e-7
"""Of one replicate with ten restarts. It only has to tell small jobs from large ones."""
_TRADE_EVERY_S = 0.03
_WORK_PER_TRADE = 4
"""In multiples of the last trade's time, so that workers ask less of an actor that is busy."""


def _check_method(survey: Survey, settings: Settings) -> None:
    method = METHODS[settings.method]
    for name in sorted(METHOD_SETTINGS - set(method.own_settings)):
        if getattr(settings, name) != Settings.model_fields[name].default:
            readers = " or ".join(key for key, other in METHODS.items() if name in other.own_settings)
            raise InputError(f"--method {settings.method} does not use --{name}. Leave it out, or choose {readers}.")
    unordered = [item.name for item in survey.items if not item.ordered]
    if method.needs_order and unordered:
        able = " or ".join(key for key, other in METHODS.items() if not other.needs_order)
        raise InputError(
            f"--method {settings.method} needs ordered items, and {unordered[0]!r} is unordered. "
            f"Leave it out, or choose {able}."
        )


class Work:
    """Items are sorted by name here, so that the order of a file's columns changes nothing."""

    def __init__(self, survey: Survey, settings: Settings) -> None:
        self.survey = survey.reordered(sorted(range(len(survey.items)), key=survey.names.__getitem__))
        # As Ray delivers it, so that a task meets the same kind of array wherever it runs.
        self.survey.codes.flags.writeable = False
        self.names = self.survey.names
        self.settings = settings
        self._stated = build_rules(self.survey.items, settings.constraints, settings.max_parents)
        _, self.rules = self._rules_at(self.survey.design.size)
        _check_method(survey, settings)
        learner = learner_for(settings.method)
        learner.check(self.survey, self.rules, settings)
        self._stages = {full: learner.plan(self.survey, self.rules, settings, full) for full in (True, False)}
        self._token = token_hex(8)

    def _rules_at(self, size: float) -> tuple[Rules, Rules]:
        """The imputation's, which fits ordinal regressions under every method, and the method's own."""
        if self.settings.max_parents is not None:
            return self._stated, self._stated
        limited = within_sample(self._stated, size, self.survey.levels)
        return limited, limited if METHODS[self.settings.method].limits_parents else self._stated

    def limit_details(self, found: Found) -> dict[str, Any]:
        """What the summary says of a limit on parents that the user did not set."""
        if self.rules is self._stated:
            return {}
        limit = self.rules.max_parents
        if found.adjacency(len(self.names)).sum(axis=0).max() < limit:
            return {"max_parents": limit}
        notice = f"A sample of this size supports at most {limit} direct causes per item; --max-parents changes that."
        return {"max_parents": limit, "notices": [notice]}

    def key(self, replicate: int) -> str:
        return f"{self._token}/{replicate}"

    def stages(self, replicate: int) -> list[Stage]:
        return self._stages[replicate == FULL_DATA]

    def guess_seconds(self) -> float:
        """Of one replicate."""
        size = self.survey.rows_used * len(self.names) ** 2
        return _SECONDS_PER_ROW_AND_PAIR * size * (self.settings.restarts + 2) / 12

    def problem(self, replicate: int) -> Problem:
        return self.problem_of(draw(self.survey, self.settings.seed, replicate), replicate)

    def problem_of(self, sample: Sample, replicate: int) -> Problem:
        imputation_rules, rules = self._rules_at(sample.size)
        sample = complete(sample, imputation_rules, self.settings, replicate)
        return Problem(sample, self.names, rules, self.settings, replicate)

    def solve(self, replicate: int) -> Found:
        return solve(self.stages(replicate), self.problem(replicate))

    def holding(self, replicate: int) -> AbstractContextManager[Held]:
        return holding(self.key(replicate), lambda: self.problem(replicate))


def _counts(problem: Problem) -> Counter[str]:
    """With those of a subsample. Methods with scores of their own never build the shared ones."""
    own = Counter(problem.scores.counts() if "scores" in vars(problem) else {})
    return sum((_counts(kept) for kept in problem.kept.values() if isinstance(kept, Problem)), own)


def _replicate(work: Work, problem: Problem, found: Found) -> Replicate:
    estimates = replicate_estimates(problem.sample, work.survey.items, found.edges, work.settings.link, found.estimates)
    return Replicate(problem.replicate, found.score, found.edges, estimates)


def _best(work: Work, problem: Problem, found: Found) -> Best:
    fitted = fit_network(problem.sample, work.survey.items, found.edges, work.settings.link, found.estimates)
    network = network_table(found.edges, work.names)
    details = found.details | work.limit_details(found)
    return Best(network, float(found.score), tuple(map(float, found.trace)), details, fitted.to_table())


def run_block(work: Work, block: range) -> tuple[pa.RecordBatch, Counter[str]]:
    replicates = []
    counts: Counter[str] = Counter()
    for index in block:
        problem = work.problem(index)
        replicates.append(_replicate(work, problem, solve(work.stages(index), problem)))
        counts.update(_counts(problem))
    return encode(replicates, work.names), counts


def _trade(held: Held, channel: Channel) -> Channel | None:
    """The channel, unless it has failed."""
    start = time.monotonic()
    news = channel(held.trader, held.problem.scores.export())
    end = time.monotonic()
    held.trade_due = end + max(_TRADE_EVERY_S, _WORK_PER_TRADE * (end - start))
    if news is None:
        return None
    if news.size:
        held.problem.scores.absorb(news)
    return channel


def run_parts(
    work: Work, replicate: int, stage: int, parts: Sequence[int], previous: list[Any], channel: Channel | None
) -> tuple[list[Any], Counter[str]]:
    """The last stage's output is a Best for the full data, and else a batch of one replicate."""
    stages = work.stages(replicate)
    with work.holding(replicate) as held:
        problem = held.problem
        before = _counts(problem)
        outputs = []
        for part in parts:
            if channel and time.monotonic() > held.trade_due:
                channel = _trade(held, channel)
            outputs.append(stages[stage].run(problem, previous, part))
        if channel:
            _trade(held, channel)
        if stage == len(stages) - 1 and replicate == FULL_DATA:
            outputs = [_best(work, problem, outputs[0])]
        elif stage == len(stages) - 1:
            outputs = [encode([_replicate(work, problem, outputs[0])], work.names)]
        return outputs, _counts(problem) - before


def weigh(work: Work, edges: pd.DataFrame, part: slice = slice(None)) -> pd.DataFrame:
    """The evidence that verdicts rest on."""
    with work.holding(FULL_DATA) as held:
        return gather_evidence(held.problem.sample, work.survey.items, edges, work.settings, part)
