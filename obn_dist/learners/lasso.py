"""The lasso with an ordering: each item is regressed on those of earlier tiers, and large terms name its parents."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from math import comb, inf, log
from typing import Any

import numpy as np

from obn_dist.arrays import Flags, Floats
from obn_dist.errors import InputError, listed
from obn_dist.kernels.regression import Fit, Regressions
from obn_dist.learners.penalised import PenalisedRegression, Term, term_codes
from obn_dist.learners.protocol import Learned, Plan, Problem, in_one_part
from obn_dist.learners.rules import NO_TIER, Rules
from obn_dist.model.conditionals import Ordinal
from obn_dist.model.network import Network
from obn_dist.settings import Settings
from obn_dist.survey.items import Item
from obn_dist.survey.survey import Survey

CUT_OFF = 0.1
"""The least spread of effects that makes a term a parent, as in lassobbn."""
MOST_PRODUCTS = 20_000
MOST_PRODUCT_CELLS = 1_000_000_000

_PATH_RATIO = 0.85
_PATH_TOLERANCE = 0.1
_SURPLUS_TERMS = 3
_PATIENCE = 6


def check(survey: Survey, rules: Rules, settings: Settings) -> None:
    if (rules.tiers == NO_TIER).all():
        raise InputError(
            "The lasso needs an ordering. Give --constraints a file that lists the items in tiers, earliest first, "
            'such as {"ordering": [["a", "b"], ["c"]]}.'
        )
    # A covariate without a tier comes before them all.
    placed = zip(survey.items, rules.tiers, strict=True)
    if unplaced := [item.name for item, tier in placed if tier == NO_TIER and not item.covariate]:
        raise InputError(
            f"The lasso needs every item in the ordering, which lacks {listed(unplaced)}. "
            "Add them to a tier, or leave them out with --columns."
        )
    if len(set(rules.tiers)) == 1:
        raise InputError("The lasso joins no items of the same tier, and the ordering has only one. Split it.")
    for source, target in np.argwhere(rules.required & ~_candidates(rules)):
        raise InputError(
            f"The required edge {survey.names[source]!r} -> {survey.names[target]!r} lies within a tier, "
            "where the lasso has no edges. Put its ends in different tiers."
        )
    binary = np.array([len(item.levels) == 2 for item in survey.items])
    most = int(_candidates(rules)[binary].sum(axis=0).max())
    products = sum(comb(most, size) for size in range(2, settings.interactions + 1))
    if products > (limit := min(MOST_PRODUCTS, MOST_PRODUCT_CELLS // survey.rows_used)):
        raise InputError(
            f"{most} binary items give {products:,} products, and the lasso takes at most {limit:,} here. "
            "Lower --interactions, or choose fewer items with --columns."
        )


def plan(survey: Survey, settings: Settings, full_data: bool) -> Plan[Learned]:
    return in_one_part(partial(_learn, survey.items if full_data else ()))


def _candidates(rules: Rules) -> Flags:
    return rules.allowed & (rules.tiers[:, None] < rules.tiers)


@dataclass(frozen=True, eq=False)
class _Family:
    """The kept terms, refitted without a penalty. Each factor of a product gets its own effect as well."""

    terms: list[Term]
    parents: list[int]
    fit: Fit

    def regression(self, child: int, link: str) -> Ordinal:
        effects = dict(zip(self.terms, self.fit.effects, strict=True))
        products = {term: own[1] for term, own in effects.items() if len(term) > 1}
        return Ordinal(child, link, self.fit.thresholds, {at: effects[at,] for at in self.parents}, products)


class _Selector:
    def __init__(self, problem: Problem) -> None:
        sample = problem.sample.drawn()
        self.sample = sample
        self.rules, self.settings = problem.rules, problem.settings
        self._regressions = Regressions(sample.codes, sample.weights, sample.levels, self.settings.link)

    def terms(self, child: int) -> list[Term]:
        items = np.flatnonzero(_candidates(self.rules)[:, child]).tolist()
        binary = [item for item in items if self.sample.levels[item] == 2]
        sizes = range(2, self.settings.interactions + 1)
        return [(item,) for item in items] + [term for size in sizes for term in combinations(binary, size)]

    def refit(self, child: int, kept: Sequence[Term]) -> _Family:
        parents = sorted({item for term in kept for item in term})
        terms = [(parent,) for parent in parents] + sorted(term for term in kept if len(term) > 1)
        if len(terms) == len(parents):
            return _Family(terms, parents, self._regressions.fit(child, parents))
        codes = term_codes(self.sample.codes, [(child,), *terms])
        levels = self.sample.levels[[child, *(term[0] for term in terms)]]
        regressions = Regressions(codes, self.sample.weights, levels, self.settings.link)
        return _Family(terms, parents, regressions.fit(0, range(1, len(levels))))

    def bic(self, family: _Family) -> float:
        return -2 * family.fit.log_likelihood + family.fit.parameters * log(self.sample.size)

    def kept(self, terms: Sequence[Term], sizes: Floats, required: Flags) -> list[Term]:
        """The required terms, then the large ones, largest first, while there is room for their items."""
        sizes = np.where(required, inf, sizes)
        large = np.flatnonzero(sizes >= CUT_OFF)
        kept: list[Term] = []
        for position in large[np.argsort(-sizes[large], kind="stable")]:
            if len(set(terms[position]).union(*kept)) <= self.rules.max_parents:
                kept.append(terms[position])
        return sorted(kept)

    def choose_penalty(self, child: int, terms: list[Term], required: Flags, regression: PenalisedRegression) -> float:
        """Descend the path to the penalty whose refitted terms have the best extended BIC, and stay there."""
        lowest = 0.01 * self.sample.size**0.5
        penalty = max(regression.fit(1e12), lowest)
        scores: dict[tuple[Term, ...], float] = {}
        best, patience = inf, _PATIENCE
        while penalty >= lowest and patience:
            regression.fit(penalty, _PATH_TOLERANCE)
            sizes = regression.sizes()
            kept = tuple(self.kept(terms, sizes, required))
            if kept not in scores:
                family = self.refit(child, kept)
                scores[kept] = self.bic(family) + len(family.terms) * log(len(terms))
            if scores[kept] < best:
                patience = _PATIENCE
            if scores[kept] <= best:
                best, chosen, count, estimates = scores[kept], penalty, len(kept), regression.estimates.copy()
            if np.count_nonzero(sizes) >= count + _SURPLUS_TERMS:
                patience -= 1
            penalty *= _PATH_RATIO
        regression.estimates = estimates
        return chosen


def _learn(items: tuple[Item, ...], problem: Problem) -> Learned:
    """`items` is empty where nobody reads the coefficient table."""
    selector = _Selector(problem)
    families, coefficients = [], []
    for child in range(len(problem.sample.items)):
        terms = selector.terms(child)
        required = np.array([len(term) == 1 and problem.rules.required[term[0], child] for term in terms], bool)
        if not terms or np.ptp(selector.sample.codes[child]) == 0:
            families.append(selector.refit(child, selector.kept(terms, np.zeros(len(terms)), required)))
            continue
        regression = PenalisedRegression(selector.sample, child, terms, required, problem.settings.link)
        penalty = problem.settings.penalty or selector.choose_penalty(child, terms, required, regression)
        regression.fit(penalty)
        kept = selector.kept(terms, regression.sizes(), required)
        families.append(selector.refit(child, kept))
        if items:
            shared = {"item": items[child].name, "penalty": penalty}
            coefficients += [shared | row for row in _describe(items, terms, kept, regression)]

    dag = np.zeros_like(problem.rules.allowed)
    for child, family in enumerate(families):
        dag[family.parents, child] = True
    details = {"coefficients": coefficients} if items else {}
    score = sum(selector.bic(family) for family in families)
    regressions = [family.regression(child, problem.settings.link) for child, family in enumerate(families)]
    # Without products these are the graph's ordinary regressions, which then get standard errors.
    graph, has_products = problem.rules.graph(dag), any(regression.products for regression in regressions)
    own = Network.fitted(problem.sample, graph, problem.settings.link, regressions) if has_products else None
    return Learned(graph, score, details=details, network=own)


def _describe(
    items: Sequence[Item], terms: Sequence[Term], kept: Sequence[Term], regression: PenalisedRegression
) -> Iterator[dict[str, Any]]:
    """A row for each level present but the first. Products that the penalty removed are too many to list."""
    for position, (term, size) in enumerate(zip(terms, regression.sizes(), strict=True)):
        effects = regression.effects(position)
        for level in np.flatnonzero(~np.isnan(effects))[1:] if size or len(term) == 1 else ():
            yield {
                "term": " * ".join(items[item].name for item in term),
                "level": " * ".join(str(items[item].levels[level]) for item in term),
                "coefficient": float(effects[level]),
                "kept": term in kept,
            }
