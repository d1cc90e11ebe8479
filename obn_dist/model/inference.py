"""Distributions under observation and intervention: exact where the tables fit, sampled otherwise."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from obn_dist.arrays import GAP, Codes, Floats
from obn_dist.graph import reach
from obn_dist.model.conditionals import Conditions
from obn_dist.model.elimination import sum_out
from obn_dist.model.network import Network
from obn_dist.model.population import Noise, Population
from obn_dist.streams import FULL_DATA


@dataclass(frozen=True)
class Effort:
    cells: int
    """The most table cells of an exact answer."""
    draws: int
    """The simulated respondents of any other."""


THOROUGH = Effort(cells=20_000_000, draws=100_000)
_MOST_ADAPTATIONS = 5
_GOOD_SHARE = 0.4


@dataclass(frozen=True, eq=False)
class Estimate:
    values: Floats
    """NaN where the sample lacks a level that the question names."""
    errors: Floats | None = None
    """The standard errors of sampling; None if the values are exact."""

    @property
    def error(self) -> float:
        return 0.0 if self.errors is None else float(self.errors.max())


class Inference:
    def __init__(self, network: Network, effort: Effort, noise: Noise, replicate: int = FULL_DATA) -> None:
        self.network, self.effort, self._noise, self._replicate = network, effort, noise, replicate

    def deciding_edge(self, causes: Collection[int], outcomes: Iterable[int]) -> tuple[int, int] | None:
        return self.network.whole_graph.deciding_edge(causes, outcomes)

    def population(self) -> Population:
        population = Population(self.network, self.effort.draws, self._noise, self._replicate)
        if self.network.continuous:
            population.continuous_errors = _balanced(population.continuous_errors)
        return population

    def is_possible(self, node: int, value: Any) -> bool:
        return node in self.network.continuous or bool(self.network.present(node)[value])

    def distribution(self, target: int, given: Conditions, do: Conditions) -> Estimate:
        """P(target | given, do), or a continuous target's mean and standard deviation.

        NaN if the network gives the conditions no chance.
        """
        network, fixed = self.network, given | do
        impossible = Estimate(np.full(2 if target in network.continuous else network.levels[target], np.nan))
        if not all(self.is_possible(node, value) for node, value in fixed.items()):
            return impossible
        families = reach(network.parents, [*sorted(given), target], blocked=do)
        if exact := sum_out(network, families, fixed, [target], self.effort.cells):
            return Estimate(exact[0] / exact[0].sum()) if exact[0].any() else impossible

        population, log_weights = self._weigh(families, given, do)
        if log_weights.max() == -np.inf:
            return impossible
        weights = _normalised(log_weights)
        if target in network.continuous:
            mean = weights @ population.values[target]
            deviation = np.sqrt(weights @ (population.values[target] - mean) ** 2)
            return Estimate(np.array([mean, deviation]), np.full(2, deviation * np.sqrt(weights @ weights)))
        if target == families[-1]:
            values = weights @ population.chances(target)
        else:
            values = np.bincount(population.codes[target], weights, network.levels[target]).astype(float)
        # A bound, since the weighted variance itself looks small when a few draws carry all the weight.
        return Estimate(values, np.full(len(values), 0.5 * np.sqrt(weights @ weights)))

    def log_probability(self, families: Sequence[int], answers: Conditions) -> float:
        """Of the answers in these families (parents first), with the unanswered items summed out."""
        with np.errstate(divide="ignore"):
            if exact := sum_out(self.network, families, answers, [], self.effort.cells):
                return float(np.log(exact[0]) + exact[1])
        given = {item: answers[item] for item in families if item in answers}
        return float(np.logaddexp.reduce(self._weigh(families, given, answers)[1]) - np.log(self.effort.draws))

    def _weigh(self, families: Sequence[int], given: Conditions, do: Conditions) -> tuple[Population, Floats]:
        """Likelihood weighting: draw the free items, and note each respondent's chance of the given ones."""
        population = self.population()
        population.force(do)
        if not self.network.continuous:
            return population, population.answer(families, given)
        # Many observations leave weight on few draws. The continuous errors are then drawn nearer to those.
        normals, log_weights = population.continuous_errors, population.answer(families, given)
        for _ in range(_MOST_ADAPTATIONS):
            if log_weights.max() == -np.inf or _effective_share(log_weights) > _GOOD_SHARE:
                break
            population.continuous_errors, log_ratios = _adapted(population.continuous_errors, log_weights, normals)
            log_weights = population.answer(families, given) + log_ratios
        return population, log_weights

    def row_log_likelihoods(self, codes: Codes) -> Floats:
        """Families without a gap are done for all rows at once, and the others row by row."""
        network, gaps, filled = self.network, codes == GAP, np.maximum(codes, 0)
        totals, touched = np.zeros(codes.shape[1]), np.empty_like(gaps)
        for conditional, nodes in network.involved(range(len(codes))).items():
            touched[nodes] = incomplete = gaps[[*nodes, *conditional.parents]].any(axis=0)
            with np.errstate(divide="ignore"):
                totals += np.where(incomplete, 0.0, network.discrete[nodes[0]].log_probabilities(filled))
        for row in np.flatnonzero(gaps.any(axis=0)):
            answers = {item: level for item, level in enumerate(codes[:, row].tolist()) if level != GAP}
            # An unanswered item without answered descendants sums to one.
            families = [item for item in reach(network.parents, answers) if touched[item, row]]
            totals[row] += self.log_probability(families, answers)
        return totals


def _normalised(log_weights: Floats) -> Floats:
    weights = np.exp(log_weights - log_weights.max())
    return weights / weights.sum()


def _effective_share(log_weights: Floats) -> float:
    weights = _normalised(log_weights)
    return float(1 / (weights @ weights) / len(weights))


def _balanced(normals: Floats) -> Floats:
    """With exactly the mean and covariance that they should have, which removes most of their noise."""
    centred = normals - normals.mean(axis=1, keepdims=True)
    return np.linalg.inv(np.linalg.cholesky(centred @ centred.T / centred.shape[1])) @ centred


def _adapted(drawn: Floats, log_weights: Floats, normals: Floats) -> tuple[Floats, Floats]:
    """`normals` moved to the weighted draws' mean and, a little widened, covariance; and the log-weights for that."""
    for _ in range(10):
        # A few heavy draws would give too narrow a covariance.
        if _effective_share(log_weights) > _GOOD_SHARE / 4:
            break
        log_weights = log_weights / 2
    weights = _normalised(log_weights)
    mean = (drawn @ weights)[:, None]
    root = np.linalg.cholesky(1.1 * (drawn - mean) * weights @ (drawn - mean).T + 0.01 * np.eye(len(drawn)))
    moved = mean + root @ normals
    return moved, (normals**2 - moved**2).sum(axis=0) / 2 + np.log(np.diag(root)).sum()


class Interventions:
    """The effects of any causes on one outcome. With `scores` for its levels, only those on its mean score."""

    def __init__(self, inference: Inference, outcome: int, scores: Floats | None = None) -> None:
        self.inference, self.network, self.outcome = inference, inference.network, outcome
        self.ancestors = reach(self.network.parents, [outcome])[:-1]
        self._is_continuous = outcome in self.network.continuous
        # An item's chances are known once its parents have answered, and are less noisy than its own answers.
        self._drawn = [*self.ancestors, outcome] if self._is_continuous else self.ancestors
        levels = 0 if self._is_continuous else self.network.levels[outcome]
        columns = [np.eye(levels), np.arange(float(levels))] if scores is None else [scores]
        self._with_mean: Floats = np.column_stack(columns)

    @cached_property
    def _untreated(self) -> Population:
        population = self.inference.population()
        population.answer(self._drawn)
        return population

    def contrasts(self, cause: int, reference: Any, levels: Sequence[Any]) -> Estimate:
        """A row for each level: P(outcome | do(level)) - P(outcome | do(reference)) for each of the
        outcome's levels, and last the difference in its expected level.

        A continuous cause has values for levels, and a continuous outcome only the difference in its mean.
        """
        network, outcome, errors = self.network, self.outcome, None
        if cause not in self.ancestors:
            values = np.zeros((len(levels), self._with_mean.shape[1]))
        else:
            families = reach(network.parents, [outcome], blocked=[cause])
            if exact := sum_out(network, families, {}, [cause, outcome], self.inference.effort.cells):
                values = (exact[0][list(levels)] - exact[0][reference]) @ self._with_mean
            else:
                values, errors = self._sampled_contrasts(cause, reference, levels)
        if cause not in network.continuous:
            present = network.present(cause)
            values[~(present[list(levels)] & present[reference])] = np.nan
        return Estimate(values, errors)

    def _sampled_contrasts(self, cause: int, reference: Any, levels: Sequence[Any]) -> tuple[Floats, Floats]:
        population, touched = self._untreated, {cause: None}
        for node in self._drawn:
            if not touched.keys().isdisjoint(self.network.parents[node]):
                touched[node] = None
        items = [node for node in touched if node not in self.network.continuous]
        untreated = population.codes[items], dict(population.values)

        def treat(level: Any) -> Floats:
            population.force({cause: level})
            population.answer(list(touched)[1:])
            if self._is_continuous:
                return population.values[self.outcome][None]
            return self._with_mean.T @ population.chances(self.outcome).T

        baseline = treat(reference)
        values, errors = np.empty((2, len(levels), len(baseline)))
        for at, level in enumerate(levels):
            changes = treat(level) - baseline
            values[at] = means = changes.mean(axis=1)
            changes -= means[:, None]
            errors[at] = np.sqrt(np.einsum("ij,ij->i", changes, changes)) / population.rows
        population.force({})
        population.codes[items], population.values = untreated
        # Where the change is the same for everyone, only rounding is left.
        return values, errors.round(12)
