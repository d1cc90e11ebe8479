"""The paper's Algorithm 4: PC's graph, or the user's own, oriented by bivariate ordinal regressions."""

from collections.abc import Sequence

import numpy as np

from obn_dist.arrays import Flags
from obn_dist.errors import InputError, refuse_cycle, unknown_item
from obn_dist.graph import Graph
from obn_dist.kernels.orientation import reaches
from obn_dist.learners import pc
from obn_dist.learners.protocol import Learned, Plan, Problem, in_one_part
from obn_dist.learners.rules import Rules
from obn_dist.settings import Settings
from obn_dist.survey.survey import Survey

_TIE = 1e-4
"""Scores this close are equal but for rounding, as those of two binary items always are."""


def check(survey: Survey, rules: Rules, settings: Settings) -> None:
    if settings.graph is not None:
        _given_pattern(settings.graph, rules)


def plan(survey: Survey, settings: Settings, full_data: bool) -> Plan[Learned]:
    return in_one_part(_learn)


def _learn(problem: Problem) -> Learned:
    if problem.settings.graph is None:
        pattern, details = pc.find_pattern(problem)
    else:
        pattern, details = _given_pattern(problem.settings.graph, problem.rules), {}
    dag = _orient(pattern, problem)
    return Learned(problem.rules.graph(dag), problem.scores.total(dag), details=details)


def _orient(pattern: Flags, problem: Problem) -> Flags:
    """The clearest edge goes first. A later one is reversed if it would close a cycle or find no room."""

    def change(parent: int, child: int) -> float:
        return problem.scores.score(child, (parent,)) - problem.scores.score(child, ())

    rng = problem.stream("orientation ties")
    choices = []
    for first, second in np.argwhere(np.triu(pattern & pattern.T)).tolist():
        margin = change(second, first) - change(first, second)
        tie_breaker = rng.uniform(-_TIE, _TIE)
        margin = margin if abs(margin) > _TIE else tie_breaker
        choices.append((abs(margin), first, second) if margin > 0 else (abs(margin), second, first))

    dag = pattern & ~pattern.T
    for _, source, target in sorted(choices, reverse=True):
        for parent, child in ((source, target), (target, source)):
            if dag[:, child].sum() < problem.rules.max_parents and not reaches(dag, child, parent):
                dag[parent, child] = True
                break
    return dag


def _given_pattern(edges: Sequence[tuple[str, str]], rules: Rules) -> Flags:
    """The user's graph, with the required edges added and the ruled-out directions removed."""
    names = rules.names
    for name in (end for edge in edges for end in edge if end not in names):
        raise unknown_item(name, names, "The graph names")
    given = Graph.from_pairs(names, edges).matrix
    pattern = (given & rules.allowed) | rules.required
    for source, target in rules.graph(given & ~pattern & ~(given & pattern).T).pairs:
        cause = "joins an item to itself" if source == target else "goes against the constraints"
        raise InputError(f"The graph's edge {source!r} -> {target!r} {cause}. Remove it.")

    arrows = pattern & ~pattern.T
    refuse_cycle(arrows, names, "The graph's arrows", "List one of them both ways to have it oriented.")
    for name, count in zip(names, arrows.sum(axis=0), strict=True):
        if count > rules.max_parents:
            raise InputError(
                f"The graph gives {name!r} {count} parents, but --max-parents is {rules.max_parents}. "
                "Raise it, or remove arrows."
            )
    return pattern
