"""The three searches as plans of independent parts, for any decomposable score."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from obn_dist.arrays import Flags
from obn_dist.kernels.families import TOLERANCE
from obn_dist.learners.climbs import climb, random_start, run_chain
from obn_dist.learners.protocol import Found, Problem, Stage
from obn_dist.learners.rules import Rules
from obn_dist.learners.scores import FamilyScores
from obn_dist.settings import Settings
from obn_dist.survey.survey import Survey

ScoresOf = Callable[[Problem], FamilyScores]
"""Called once a part, so it keeps its scores with the problem."""

SUBSAMPLE_ROWS = 10_000
"""A survey over twice as long has its order found on this many rows, and its parents on all."""

_FINISHING_PARTS = 16
_FULL_DATA_CELLS = 2_000_000


def ordinal(problem: Problem) -> FamilyScores:
    return problem.scores


def check(survey: Survey, rules: Rules, settings: Settings) -> None:
    if settings.search == "exact":
        from obn_dist.learners.exact import check_size

        check_size(rules, survey.rows_used, settings.bootstrap + 1)


def plan(
    survey: Survey, rules: Rules, settings: Settings, full_data: bool, scores_of: ScoresOf = ordinal
) -> list[Stage]:
    def stage(parts: int, run: Callable[..., Any], *arguments: Any, shared: bool = False) -> Stage:
        return Stage(parts, partial(run, scores_of, *arguments), shares_scores=shared and scores_of is ordinal)

    items = len(survey.items)
    if settings.search == "exact":
        return [stage(items, _candidates), stage(1, _optimum)]
    if settings.search == "hill-climb":
        return [stage(settings.restarts, _climb, shared=True), stage(1, _best, "starts")]

    chains, rounds = 1, settings.restarts
    if full_data:
        # A few items have few orders, and a large survey cannot afford many rounds.
        affordable = _FULL_DATA_CELLS // (min(survey.rows_used, 2 * SUBSAMPLE_ROWS) * items)
        effort = max(1, min(affordable, items * items // 16, 30))
        chains, rounds = (8 if affordable > 2 else 4), rounds * effort
    if survey.rows_used <= 2 * SUBSAMPLE_ROWS:
        return [stage(chains, _chain, rounds, shared=True), stage(1, _best, "chains")]
    return [
        stage(chains, _chain_on_subsample, rounds, survey.rows_used),
        stage(min(items, _FINISHING_PARTS), _parents_on_all_rows, shared=True),
        stage(1, _finish, shared=True),
    ]


def _start(problem: Problem, part: int) -> tuple[np.random.Generator, Flags | None]:
    rng = problem.stream("search", part)
    return rng, random_start(problem.rules, rng) if part else None


def _climb(scores_of: ScoresOf, problem: Problem, _: list[Any], part: int) -> Found:
    return climb(scores_of(problem), problem.rules, *_start(problem, part))


def _chain(scores_of: ScoresOf, rounds: int, problem: Problem, _: list[Any], part: int) -> Found:
    rng, start = _start(problem, part)
    return run_chain(scores_of(problem), problem.rules, rng, rounds, start)


def _winner(found: list[Found], what: str) -> Found:
    lowest = min(one.score for one in found)
    agreeing = [one for one in found if one.score < lowest + 10 * TOLERANCE]
    return replace(agreeing[0], details={what: len(found), f"{what}_agreeing": len(agreeing)})


def _rescored(scores: FamilyScores, found: Found) -> Found:
    """Remembered scores differ in their last digits with the path of the search. Reported ones must not."""
    score = scores.total(found.adjacency(scores.items))
    return replace(found, score=score, trace=(*(round(value, 3) for value in found.trace[:-1]), score))


def _best(scores_of: ScoresOf, what: str, problem: Problem, found: list[Found], _: int) -> Found:
    return _rescored(scores_of(problem), _winner(found, what))


def _chain_on_subsample(
    scores_of: ScoresOf, rounds: int, rows: int, problem: Problem, _: list[Any], part: int
) -> Found:
    if "subsample" not in problem.kept:
        share, sample = SUBSAMPLE_ROWS / rows, problem.sample
        taken = np.flatnonzero(problem.stream("subsample").random(len(sample.weights)) < share)
        part_of_sample = replace(
            sample, codes=sample.codes[:, taken], weights=sample.weights[taken], size=sample.size * share, imputed=None
        )
        problem.kept["subsample"] = replace(problem, sample=part_of_sample, kept={})
    return _chain(scores_of, rounds, problem.kept["subsample"], [], part)


def _parents_on_all_rows(scores_of: ScoresOf, problem: Problem, chains: list[Found], part: int) -> Found:
    """Choose some items' parents again along one order, which cannot close a cycle with another part's."""
    import networkx as nx

    rules, items, best = problem.rules, len(problem.names), _winner(chains, "chains")
    start = best.adjacency(items)
    # Where the network leaves the order open, chance decides: names would orient edges between binary items.
    graph, luck = nx.from_numpy_array(start, create_using=nx.DiGraph), problem.stream("order").permutation(items)
    ranks = np.argsort(list(nx.lexicographical_topological_sort(graph, key=luck.__getitem__)))
    mine = np.arange(items) % _FINISHING_PARTS == part
    own_rules = replace(rules, allowed=rules.allowed & (ranks[:, None] < ranks) & mine, required=rules.required & mine)
    found = climb(scores_of(problem), own_rules, problem.stream("parents", part), start & mine)
    return replace(found, details=best.details | {"subsample_rows": SUBSAMPLE_ROWS})


def _finish(scores_of: ScoresOf, problem: Problem, parts: list[Found], _: int) -> Found:
    scores = scores_of(problem)
    start = np.logical_or.reduce([part.adjacency(scores.items) for part in parts])
    found = climb(scores, problem.rules, problem.stream("finish"), start)
    return _rescored(scores, replace(found, details=parts[0].details))


def _candidates(scores_of: ScoresOf, problem: Problem, _: list[Any], child: int) -> Any:
    from obn_dist.learners.exact import score_candidates

    return score_candidates(scores_of(problem), problem.rules, child, problem.stream("search", child))


def _optimum(scores_of: ScoresOf, problem: Problem, candidates: list[Any], _: int) -> Found:
    from obn_dist.learners.exact import best_network

    adjacency = best_network(candidates, problem.rules)
    return replace(Found.of(adjacency, [scores_of(problem).total(adjacency)]), details={"optimal": True})
