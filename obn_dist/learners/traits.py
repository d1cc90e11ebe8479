"""Learning traits, response style and arrows in one model: choosing what is hidden, and then any sample's network."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from obn_dist.errors import InputError, listed
from obn_dist.learners import factors
from obn_dist.learners.climbs import climb, run_chain
from obn_dist.learners.measurement import (
    ITEMS_PER_TRAIT,
    identified,
    rearranged,
    rules_with_hidden,
    starting_network,
    trait_rules,
)
from obn_dist.learners.protocol import BRIEF, Learned, Plan, Problem, Stage, in_one_part
from obn_dist.learners.rules import scales
from obn_dist.learners.scores import gaussian_scores
from obn_dist.learners.searches import SUBSAMPLE_ROWS, best_of_climbs
from obn_dist.learners.structural_em import Search, StructuralEM
from obn_dist.model.network import Network
from obn_dist.settings import MOST_TRAITS, Settings
from obn_dist.survey.sample import Sample
from obn_dist.survey.survey import Survey

_LEAST_STYLE = 0.1
"""A weaker one pays only by standing in for a trait, through the items that load on it."""
_DOUBTED_TRAITS = 4
"""How many of the weakest traits each round of pruning tries to do without."""
_AFFORDABLE_CELLS = 2_000_000
_TRIAL_DRAWS, _REPLICATE_DRAWS, _FINAL_DRAWS = 16, 2, 128


@dataclass(frozen=True)
class Choice:
    """What is hidden, with the estimates that every sample's fit starts from."""

    network: Network
    details: dict[str, Any]


def check(survey: Survey, settings: Settings) -> None:
    ordered = sum(item.ordered for item in survey.items)
    if isinstance(settings.traits, int) and settings.traits * ITEMS_PER_TRAIT > ordered:
        raise InputError(
            f"A trait needs {ITEMS_PER_TRAIT} items, so {ordered} items allow at most {ordered // ITEMS_PER_TRAIT}. "
            "Lower --traits, or leave it out."
        )
    if settings.traits == "groups":
        own = scales(survey.items, settings)
        if not 0 < len(own) <= MOST_TRAITS:
            raise InputError(
                f"--traits groups needs from 1 to {MOST_TRAITS} scales, and the items form {len(own)}. "
                'Give each item its scale in a codebook, as in group = "anxiety", or leave --traits out.'
            )
        if small := [name for name, members in own.items() if len(members) < ITEMS_PER_TRAIT]:
            raise InputError(
                f"A trait needs {ITEMS_PER_TRAIT} items, and the group {listed(small)} has fewer. "
                'Add items to it, or take its items out of it with group = "" in the codebook.'
            )


def _rounds(survey_cells: int, most: int) -> int:
    return min(_AFFORDABLE_CELLS // survey_cells, most)


def _searched_sample(problem: Problem) -> Sample:
    """A long survey has its traits and its order found on some of its rows."""
    rows = len(problem.sample.weights)
    if rows <= 2 * SUBSAMPLE_ROWS:
        return problem.sample
    return problem.sample.thinned(SUBSAMPLE_ROWS / rows, problem.stream("subsample"))


def _begin(
    problem: Problem, sample: Sample, start: Network, keep_arrows: bool, purpose: str, part: int
) -> StructuralEM:
    rules = rules_with_hidden(problem.rules, start, problem.settings)
    return StructuralEM(sample, rules, problem.settings.criterion, start, keep_arrows, problem.stream(purpose, part))


def _main_search(settings: Settings, effort: int) -> Search:
    if settings.search == "hill-climb":
        return partial(best_of_climbs, starts=max(effort, 1))
    return partial(run_chain, rounds=effort)


def _starts(problem: Problem) -> list[Network]:
    """The last has nothing hidden."""
    sample, settings = _searched_sample(problem), problem.settings
    ordered = [at for at, item in enumerate(sample.items) if item.ordered]
    correlation, own = factors.correlations(sample, ordered), scales(sample.items, settings)

    def start(found: Any, styled: bool = settings.response_style == "auto") -> Network:
        loadings = np.zeros((len(sample.items), len(found[1])))
        loadings[ordered] = found[0]
        return starting_network(sample, settings.link, loadings, found[1], styled, tuple(own)[: len(found[1])])

    if own:
        members = np.array([[sample.names[at] in names for names in own.values()] for at in ordered])
        starts = [start(factors.confirm(correlation, members))]
    elif isinstance(settings.traits, int):
        starts = [start(factors.explore(correlation, settings.traits))]
    else:
        # Parallel analysis takes chains of arrows for traits, which pruning mends, and can miss a trait that
        # correlates highly with another.
        count = factors.parallel_analysis(correlation, sample.size, problem.stream("parallel analysis"))
        counts = {min(tried, len(ordered) // ITEMS_PER_TRAIT, MOST_TRAITS) for tried in (count, count + 1)}
        starts = [start(factors.explore(correlation, tried)) for tried in sorted(counts)]
    return [*starts, start(factors.explore(correlation, 0), styled=False)]


def _trial(starts: list[Network], first: bool, problem: Problem, part: int) -> Learned:
    sample, start, settings = _searched_sample(problem), starts[part], problem.settings
    em = _begin(problem, sample, start, True, "trial", part)
    # The plain network is what the traits must beat, so it gets a full search.
    effort = _rounds(sample.codes.size, 1 if start.hidden else settings.restarts)
    for search in (climb,) * (1 + first) + (_main_search(settings, effort),):
        em.step(3)
        em.search(search)
    if first:
        em.unstretch_misfits()
    em.step(2)
    em.search(climb)
    em.average(4)
    return em.result(_TRIAL_DRAWS, problem.stream("marginal score"))


def _network(learned: Learned) -> Network:
    assert learned.network
    return learned.network


def _unsound(network: Network, settings: Settings) -> list[int]:
    """The hidden values that may not stay, whatever they score."""
    hidden = network.hidden
    few = [at for at, own in enumerate(network.main_items) if len(own) < ITEMS_PER_TRAIT and settings.traits == "auto"]
    stretched = sum(own.stretch is not None for own in network.regressions)
    weak = hidden and hidden.style and (hidden.style < _LEAST_STYLE or stretched < ITEMS_PER_TRAIT)
    return few + [len(network.traits)] * bool(weak)


def _doubted(network: Network, settings: Settings) -> list[int]:
    assert network.hidden
    sizes = [(network.loadings[own, at] ** 2).sum() for at, own in enumerate(network.main_items)]
    weakest = np.argsort(sizes, kind="stable")[:_DOUBTED_TRAITS].tolist() if settings.traits == "auto" else []
    return weakest + [len(sizes)] * bool(network.hidden.style)


def _without(network: Network, dropped: list[int]) -> Network:
    assert network.hidden
    return rearranged(network, [at for at in range(len(network.hidden.nodes)) if at not in dropped])


def choose(settings: Settings) -> Plan[Choice | None]:
    """Fit a generous model, then drop each trait, and the style, that does not pay in the marginal score."""
    starts = yield from in_one_part(_starts, BRIEF)
    *fits, plain = yield Stage(len(starts), partial(_trial, starts, True))
    current = min(fits, key=lambda fit: (len(_unsound(_network(fit), settings)) > 0, fit.score))
    while (network := _network(current)).hidden:
        if unsound := _unsound(network, settings):
            (current,) = yield Stage(1, partial(_trial, [_without(network, unsound)], False), effort=BRIEF)
            continue
        doubted = _doubted(network, settings)
        trials = yield Stage(len(doubted), partial(_trial, [_without(network, [at]) for at in doubted], False))
        better = {at: trial for at, trial in zip(doubted, trials, strict=True) if trial.score < current.score}
        if not better:
            break
        trials = list(better.values())
        if len(better) > 1:
            trials += yield Stage(1, partial(_trial, [_without(network, list(better))], False), effort=BRIEF)
        current = min(trials, key=lambda trial: trial.score)
    if not network.hidden or (settings.traits == "auto" and plain.score <= current.score):
        return None
    return Choice(identified(network, settings.traits == "groups"), {"gain_over_plain": plain.score - current.score})


def _search(start: Network, effort: int, draws: int, keeps_first: bool, problem: Problem, part: int) -> Learned:
    """It starts without arrows, which would otherwise be found again too easily."""
    em = _begin(problem, _searched_sample(problem), start, keeps_first and not part, "search", part)
    em.step(1)
    em.search(climb)
    em.step(2)
    em.search(_main_search(problem.settings, effort))
    em.step(2)
    em.search(climb)
    em.average(4)
    return em.result(draws, problem.stream("marginal score"))


def _finish(found: Learned, steps: int, draws: int, problem: Problem) -> Learned:
    """On all rows, and with the arrows among the traits."""
    is_long = len(problem.sample.weights) > 2 * SUBSAMPLE_ROWS
    if is_long or steps:
        em = _begin(problem, problem.sample, _network(found), True, "finish", 0)
        em.step(2)
        if is_long:
            em.search(climb)
        em.average(max(steps, 2))
        found = replace(em.result(draws, problem.stream("marginal score")), details=found.details)
    network = _network(found)
    assert network.hidden
    if (traits := len(network.traits)) < 2:
        return found
    rules = trait_rules(network, problem.settings)
    # Two hidden values' correlation is known as well as an observed one's on so many fewer respondents.
    size = problem.sample.size * network.hidden.reliability[:traits].mean() ** 2
    scores = gaussian_scores(network.hidden.correlation[:traits, :traits], size, 1.0)
    dag = run_chain(scores, rules, problem.stream("arrows among traits"), problem.settings.restarts).graph
    return replace(found, network=replace(network, hidden=replace(network.hidden, graph=rules.equivalence_class(dag))))


def plan(choice: Choice, survey: Survey, settings: Settings, full_data: bool) -> Plan[Learned]:
    start, cells = choice.network, min(survey.rows_used, 2 * SUBSAMPLE_ROWS) * len(survey.items)
    if not full_data:
        (found,) = yield Stage(1, partial(_search, start, settings.restarts, _REPLICATE_DRAWS, False))
        return (yield from in_one_part(partial(_finish, found, 0, _REPLICATE_DRAWS), BRIEF))

    effort = settings.restarts * max(1, _rounds(10 * cells, 3))
    chains = yield Stage(4 if _rounds(cells, 4) > 2 else 2, partial(_search, start, effort, 2 * _TRIAL_DRAWS, True))
    found = replace(min(chains, key=lambda chain: chain.score), details=choice.details | {"chains": len(chains)})
    affordable = 10 * _AFFORDABLE_CELLS // survey.codes.size
    steps, draws = int(np.clip(affordable, 4, 100)), int(np.clip(2 * affordable, 8, _FINAL_DRAWS))
    return (yield from in_one_part(partial(_finish, found, steps, draws), 2 * BRIEF))
