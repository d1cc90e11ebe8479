"""Distributions under observation and intervention: exact where the tables fit, sampled otherwise."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from obn_dist.arrays import GAP, Codes, Floats
from obn_dist.graph import reach
from obn_dist.model.conditionals import Levels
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
        return self.network.graph.deciding_edge(causes, outcomes)

    def population(self) -> Population:
        return Population(self.network, self.effort.draws, self._noise, self._replicate)

    def distribution(self, target: int, given: Levels, do: Levels) -> Estimate:
        """P(target | given, do). NaN if the network gives the conditions no chance."""
        network, fixed = self.network, given | do
        impossible = Estimate(np.full(network.levels[target], np.nan))
        if not all(network.present(item)[level] for item, level in fixed.items()):
            return impossible
        families = reach(network.parents, [*sorted(given), target], blocked=do)
        if exact := sum_out(network, families, fixed, [target], self.effort.cells):
            return Estimate(exact[0] / exact[0].sum()) if exact[0].any() else impossible

        population, log_weights = self._weigh(families, given, do)
        if log_weights.max() == -np.inf:
            return impossible
        weights = np.exp(log_weights - log_weights.max())
        weights /= weights.sum()
        if target == families[-1]:
            values = weights @ population.chances(target)
        else:
            values = np.bincount(population.codes[target], weights, network.levels[target])
        # A bound, since the weighted variance itself looks small when a few draws carry all the weight.
        return Estimate(values, np.full(len(values), 0.5 * np.sqrt(weights @ weights)))

    def log_probability(self, families: Sequence[int], answers: Levels) -> float:
        """Of the answers in these families (parents first), with the unanswered items summed out."""
        with np.errstate(divide="ignore"):
            if exact := sum_out(self.network, families, answers, [], self.effort.cells):
                return float(np.log(exact[0]) + exact[1])
        given = {item: answers[item] for item in families if item in answers}
        return float(np.logaddexp.reduce(self._weigh(families, given, answers)[1]) - np.log(self.effort.draws))

    def _weigh(self, families: Sequence[int], given: Levels, do: Levels) -> tuple[Population, Floats]:
        """Likelihood weighting: draw the free items, and note each respondent's chance of the given ones."""
        population = self.population()
        for item, level in do.items():
            population.codes[item] = level
        return population, population.answer(families, given)

    def row_log_likelihoods(self, codes: Codes) -> Floats:
        """Families without a gap are done for all rows at once, and the others row by row."""
        network, gaps, filled = self.network, codes == GAP, np.maximum(codes, 0)
        totals, touched = np.zeros(codes.shape[1]), np.empty_like(gaps)
        for conditional, nodes in network.involved(range(len(codes))).items():
            touched[nodes] = incomplete = gaps[[*nodes, *conditional.parents]].any(axis=0)
            with np.errstate(divide="ignore"):
                totals += np.where(incomplete, 0.0, conditional.log_probabilities(filled))
        for row in np.flatnonzero(gaps.any(axis=0)):
            answers = {item: level for item, level in enumerate(codes[:, row].tolist()) if level != GAP}
            # An unanswered item without answered descendants sums to one.
            families = [item for item in reach(network.parents, answers) if touched[item, row]]
            totals[row] += self.log_probability(families, answers)
        return totals


class Interventions:
    """The effects of any causes on one outcome."""

    def __init__(self, inference: Inference, outcome: int) -> None:
        self.inference, self.network, self.outcome = inference, inference.network, outcome
        self.ancestors = reach(self.network.parents, [outcome])[:-1]

    @cached_property
    def _untreated(self) -> Population:
        population = self.inference.population()
        population.answer(self.ancestors)
        return population

    def contrasts(self, cause: int, reference: int, levels: Sequence[int]) -> Estimate:
        """A row for each level: P(outcome | do(level)) - P(outcome | do(reference)) for each of the
        outcome's levels, and last the difference in its expected level.
        """
        network, outcome = self.network, self.outcome
        with_mean: Floats = np.column_stack(
            [np.eye(network.levels[outcome]), np.arange(float(network.levels[outcome]))]
        )
        errors = None
        if cause not in self.ancestors:
            values = np.zeros((len(levels), with_mean.shape[1]))
        else:
            families = reach(network.parents, [outcome], blocked=[cause])
            if exact := sum_out(network, families, {}, [cause, outcome], self.inference.effort.cells):
                values = (exact[0][list(levels)] - exact[0][reference]) @ with_mean
            else:
                values, errors = self._sampled_contrasts(cause, reference, levels, with_mean)
        present = network.present(cause)
        values[~(present[list(levels)] & present[reference])] = np.nan
        return Estimate(values, errors)

    def _sampled_contrasts(
        self, cause: int, reference: int, levels: Sequence[int], with_mean: Floats
    ) -> tuple[Floats, Floats]:
        population, touched = self._untreated, {cause: None}
        for item in self.ancestors:
            if not touched.keys().isdisjoint(self.network.parents[item]):
                touched[item] = None
        untreated = population.codes[list(touched)]

        def treat(level: int) -> Floats:
            population.codes[cause] = level
            population.answer(list(touched)[1:])
            return with_mean.T @ population.chances(self.outcome).T

        baseline = treat(reference)
        values, errors = np.empty((2, len(levels), len(baseline)))
        for at, level in enumerate(levels):
            changes = treat(level) - baseline
            values[at], errors[at] = changes.mean(axis=1), changes.std(axis=1) / np.sqrt(population.rows)
        population.codes[list(touched)] = untreated
        return values, errors
