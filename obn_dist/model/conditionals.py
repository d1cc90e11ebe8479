"""How nodes depend on their parents: one class for each kind, which inference uses without knowing which it has."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import prod
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, Self

import numpy as np
import pandas as pd

from obn_dist.arrays import Codes, Flags, Floats
from obn_dist.kernels.forward import cut, sum_effects
from obn_dist.kernels.links import level_probabilities, row_terms
from obn_dist.kernels.regression import Fit, Regressions
from obn_dist.survey.sample import Sample

if TYPE_CHECKING:
    from obn_dist.model.population import Population

Conditions = dict[int, Any]
"""For each of some nodes, by position: an item's level, also by position, or a continuous node's value."""
Values = Mapping[int, Floats]
"""Each respondent's value of the continuous nodes, in standard deviations from the mean."""


class Conditional(Protocol):
    """The distribution of one node, or of several together, given the parents.

    `asked` are those of its nodes that a question involves. The others are summed out.
    """

    @property
    def nodes(self) -> Sequence[int]: ...

    @property
    def parents(self) -> Sequence[int]: ...

    def causes(self, node: int) -> Sequence[int]:
        """The parents, and those of its own nodes that move this one when they are set."""

    def draw(self, population: "Population", asked: Sequence[int], given: Conditions) -> Floats | float:
        """Fill in the population's answers or values. Returns each respondent's log-probability of the given ones."""


class Discrete(Conditional, Protocol):
    """Of nodes with levels. Tables and rows of codes serve only where no parent is continuous."""

    def present(self, node: int) -> Flags:
        """Which of the node's levels the sample had."""

    def table(self, asked: Sequence[int], axes: Sequence[int], fixed: Conditions) -> Floats:
        """The probabilities, with an axis for each asked node and parent that is not fixed, in the order given."""

    def log_probabilities(self, codes: Codes) -> Floats:
        """Of each row's answers, given its parents' answers."""

    def chances(self, population: "Population", node: int) -> Floats:
        """Rows by levels. Their mean estimates the node's distribution, once the population has answered it."""


class Stretch(NamedTuple):
    """The thresholds' distances from their mean are multiplied by exp(strength × the node's value)."""

    node: int
    strength: float


@dataclass(frozen=True, eq=False)
class Ordinal:
    """P(child <= level | parents) = F(threshold of the level - the parents' effects - slopes × continuous parents)."""

    child: int
    link: str
    thresholds: Floats
    """A level that the sample lacks lies between equal thresholds, or beyond an infinite one."""
    effects: dict[int, Floats]
    """Of each parent's levels. The first level present has 0, and one that the sample lacks has NaN."""
    products: dict[tuple[int, ...], float] = field(default_factory=dict)
    """Effects that need several binary parents at their higher level."""
    slopes: dict[int, float] = field(default_factory=dict)
    """Per standard deviation of each continuous parent, such as a trait."""
    stretch: Stretch | None = None
    fit: Fit | None = None
    """With standard errors and convergence; None for estimates that were stored, or that a method made itself."""

    @classmethod
    def fitted(cls, regressions: Regressions, child: int, parents: Sequence[int], errors: bool = True) -> Self:
        fit = regressions.fit(child, parents, errors)
        return cls(child, regressions.link, fit.thresholds, dict(zip(parents, fit.effects, strict=True)), fit=fit)

    @property
    def nodes(self) -> Sequence[int]:
        return (self.child,)

    @property
    def parents(self) -> Sequence[int]:
        stretching = [self.stretch.node] if self.stretch else []
        return tuple(dict.fromkeys([*self.effects, *self.slopes, *stretching]))

    def causes(self, node: int) -> Sequence[int]:
        return self.parents

    @cached_property
    def bounds(self) -> Floats:
        return np.concatenate([[-np.inf], self.thresholds, [np.inf]])

    @cached_property
    def centre(self) -> float:
        """The mean threshold between the levels that the sample had."""
        between = np.unique(self.thresholds[np.isfinite(self.thresholds)])
        return float(between.mean()) if len(between) else 0.0

    @cached_property
    def finite_effects(self) -> dict[int, Floats]:
        """A level that nobody gave has probability zero, and that must not be multiplied by NaN."""
        return {parent: np.where(np.isnan(own), 0.0, own) for parent, own in self.effects.items()}

    def present(self, node: int) -> Flags:
        return self.bounds[1:] > self.bounds[:-1]

    def predictor(self, codes: Codes, values: Values | None = None) -> Floats:
        """For each row, the sum of the parents' effects; without `values`, of those with levels only."""
        sums = np.zeros(codes.shape[1])
        for parent, effects in self.finite_effects.items():
            sum_effects(codes[parent], effects, sums)
        for factors, effect in self.products.items():
            sums += effect * codes[list(factors)].all(axis=0)
        if values:
            for parent, slope in self.slopes.items():
                sums += slope * values[parent]
        return sums

    def _stretches(self, values: Values | None) -> Floats | None:
        return np.exp(self.stretch.strength * values[self.stretch.node]) if self.stretch and values else None

    def _between(self, bounds: Floats, codes: Codes, values: Values | None) -> Floats:
        """The probabilities between neighbouring rows of `bounds`, with a column for each respondent."""
        if (stretches := self._stretches(values)) is not None:
            bounds = self.centre + (bounds - self.centre) * stretches
        bounds = bounds - self.predictor(codes, values)
        return row_terms(self.link, bounds[:-1], bounds[1:], derivatives=False)[0]

    def table(self, asked: Sequence[int], axes: Sequence[int], fixed: Conditions) -> Floats:
        free = [node for node in axes if node != self.child]

        def along(parent: int, values: Floats) -> Floats:
            if parent in fixed:
                return values[fixed[parent]]
            return values.reshape([-1 if other == parent else 1 for other in free])

        predictor = np.zeros([1] * len(free))
        for parent, effects in self.finite_effects.items():
            predictor = predictor + along(parent, effects)
        for factors, effect in self.products.items():
            predictor = predictor + effect * prod(along(factor, np.arange(2.0)) for factor in factors)
        table = level_probabilities(self.link, self.thresholds, predictor.ravel()).reshape(*predictor.shape, -1)
        if self.child in fixed:
            return table[..., fixed[self.child]]
        at = axes.index(self.child)
        return table.transpose(*range(at), len(free), *range(at, len(free)))

    def log_probabilities(self, codes: Codes, values: Values | None = None) -> Floats:
        own = codes[self.child]
        return np.log(self._between(np.array([self.bounds[own], self.bounds[1:][own]]), codes, values)[0])

    def draw(self, population: "Population", asked: Sequence[int], given: Conditions) -> Floats | float:
        codes, values = population.codes, population.values
        if self.child in given:
            codes[self.child] = given[self.child]
            return self.log_probabilities(codes, values)
        sums, errors = self.predictor(codes, values), population.errors(self.child)
        if (stretches := self._stretches(values)) is not None:
            sums, errors = self.centre + (sums - self.centre) / stretches, (errors / stretches).astype(np.float32)
        cut(sums, errors, self.thresholds.copy(), codes[self.child])
        return 0.0

    def chances(self, population: "Population", node: int) -> Floats:
        return self._between(self.bounds[:, None], population.codes, population.values).T


@dataclass(frozen=True, eq=False)
class Profiles:
    """The covariates and unordered variables, which are causes only, in their observed joint distribution."""

    nodes: Sequence[int]
    levels: dict[int, int]
    codes: Codes
    """Nodes by profiles. A profile is one observed combination of their levels."""
    shares: Floats
    parents: Sequence[int] = ()

    @classmethod
    def of(cls, nodes: Sequence[int], levels: Sequence[int], table: Floats) -> Self:
        """`table` has a row for each profile: the nodes' levels, then its share."""
        rows = table.reshape(-1, len(nodes) + 1)
        return cls(nodes, {node: levels[node] for node in nodes}, rows[:, :-1].T.astype(np.int8), rows[:, -1])

    @classmethod
    def fitted(cls, sample: Sample, nodes: Sequence[int]) -> Self:
        if not nodes:
            return cls.of(nodes, (), np.empty(0))
        drawn = sample.weights > 0
        totals = pd.Series(sample.weights[drawn]).groupby([sample.codes[node, drawn] for node in nodes]).sum()
        return cls.of(nodes, sample.levels.tolist(), (totals / totals.sum()).reset_index().to_numpy(dtype=np.float64))

    def causes(self, node: int) -> Sequence[int]:
        return ()

    def _codes_of(self, node: int) -> Codes:
        return self.codes[self.nodes.index(node)]

    def _matching_shares(self, asked: Sequence[int], fixed: Conditions) -> Floats:
        return prod((self._codes_of(node) == fixed[node] for node in asked if node in fixed), start=self.shares)

    def present(self, node: int) -> Flags:
        return np.bincount(self._codes_of(node), minlength=self.levels[node]) > 0

    def table(self, asked: Sequence[int], axes: Sequence[int], fixed: Conditions) -> Floats:
        cells = np.zeros(len(self.shares), dtype=np.int64)
        for node in axes:
            cells = cells * self.levels[node] + self._codes_of(node)
        shape = [self.levels[node] for node in axes]
        return np.bincount(cells, self._matching_shares(asked, fixed), prod(shape)).astype(float).reshape(shape)

    def log_probabilities(self, codes: Codes) -> Floats:
        profiles, which = np.unique(codes[list(self.nodes)], axis=1, return_inverse=True)
        known = dict(zip(map(bytes, self.codes.T), self.shares, strict=True))
        return np.log([known.get(bytes(profile), 0.0) for profile in profiles.T])[which]

    def draw(self, population: "Population", asked: Sequence[int], given: Conditions) -> Floats | float:
        shares = self._matching_shares(asked, given)
        if total := float(shares.sum()):
            chosen = population.rng.choice(len(shares), population.rows, p=shares / total)
            for node in set(self.nodes).difference(population.forced):
                population.codes[node] = self._codes_of(node)[chosen]
        return float(np.log(total))

    def chances(self, population: "Population", node: int) -> Floats:
        return np.eye(self.levels[node])[population.codes[node]]
