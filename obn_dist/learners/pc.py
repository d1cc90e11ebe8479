"""PC-stable with the Jonckheere-Terpstra test (Colombo & Maathuis 2014)."""

from itertools import combinations
from math import nan
from typing import Any

import numpy as np

from obn_dist.arrays import Flags
from obn_dist.kernels.orientation import apply_meek_rules, reaches
from obn_dist.learners.protocol import Learned, Plan, Problem, in_one_part
from obn_dist.learners.rules import Rules
from obn_dist.learners.skeleton import Skeleton, Tests, find_skeleton
from obn_dist.settings import Settings
from obn_dist.survey.survey import Survey


def check(survey: Survey, rules: Rules, settings: Settings) -> None:
    """Any survey of ordered items will do."""


def plan(survey: Survey, settings: Settings, full_data: bool) -> Plan[Learned]:
    return in_one_part(_learn)


def _learn(problem: Problem) -> Learned:
    graph, details = find_pattern(problem)
    return Learned(problem.rules.graph(graph), nan, details=details)


def find_pattern(problem: Problem) -> tuple[Flags, dict[str, Any]]:
    """The partly directed graph, and what the summary should say of it."""
    tests = Tests(problem.sample)
    skeleton = find_skeleton(tests, problem.rules, problem.settings.alpha)
    graph = _follow_constraints(skeleton, problem.rules)
    for _, first, middle, second in sorted(_colliders(skeleton, tests), reverse=True):
        if all(graph[end, middle] and not reaches(graph, middle, end) for end in (first, second)):
            graph[middle, first] = graph[middle, second] = False
    apply_meek_rules(graph)
    _limit_parents(graph, skeleton, problem.rules)
    return graph, _describe(skeleton)


def _follow_constraints(skeleton: Skeleton, rules: Rules) -> Flags:
    """Direct the edges that may point one way only, best supported first. One that closes a cycle goes."""
    graph = (skeleton.joined & rules.allowed & rules.allowed.T) | rules.required
    one_way = np.argwhere(skeleton.joined & rules.allowed & ~graph).tolist()
    for source, target in sorted(one_way, key=lambda edge: -skeleton.support[*edge]):
        graph[source, target] = not reaches(graph, target, source)
    return graph


def _colliders(skeleton: Skeleton, tests: Tests) -> list[tuple[float, int, int, int]]:
    """Each with the dependence that conditioning on it creates, which decides between conflicting ones."""
    colliders = []
    for middle, row in enumerate(skeleton.joined):
        for first, second in combinations(np.flatnonzero(row).tolist(), 2):
            given = skeleton.separators[first, second].tolist()
            if not skeleton.joined[first, second] and middle not in given:
                z = tests.z(first, second, np.array([*given, middle], np.int64))
                colliders.append((abs(z), first, middle, second))
    return colliders


def _limit_parents(graph: Flags, skeleton: Skeleton, rules: Rules) -> None:
    """Drop the least supported arrows into an item with too many, and edges that neither end has room for."""
    arrows = graph & ~graph.T
    for child in np.flatnonzero(arrows.sum(axis=0) > rules.max_parents):
        parents = np.flatnonzero(arrows[:, child])
        support = np.where(rules.required[parents, child], np.inf, skeleton.support[parents, child])
        graph[parents[np.argsort(-support)[rules.max_parents :]], child] = False
    full = arrows.sum(axis=0) >= rules.max_parents
    graph &= ~(graph.T & np.outer(full, full))


def _describe(skeleton: Skeleton) -> dict[str, Any]:
    if not skeleton.cut_short:
        return {}
    notice = (
        f"{skeleton.cut_short} edges had too many neighbours for PC to try every conditioning set, "
        "and were tested given the most closely associated ones."
    )
    return {"notices": [notice]}
