"""Stochastic structural EM on one sample: draw the hidden values and the gaps, refit, and now and then search.

Given the draws, each family is an ordinary ordinal regression in which a hidden value is one more candidate
parent. The score then decomposes, so the searches and their screening serve as they are.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from obn_dist.arrays import Codes, Flags, Floats, Ints
from obn_dist.graph import Graph, reach
from obn_dist.kernels.newton import ordinal_deviance
from obn_dist.kernels.posterior import visit_respondents
from obn_dist.kernels.refitting import forget_products, refit
from obn_dist.kernels.rows import distinct_rows
from obn_dist.kernels.workspace import Drawn, deviance_function, new_workspace
from obn_dist.learners.protocol import Learned
from obn_dist.learners.rules import Rules
from obn_dist.learners.scores import Prices, drawn_scores
from obn_dist.model.conditionals import Ordinal, Profiles, Stretch
from obn_dist.model.network import Network, unordered
from obn_dist.model.posterior import NEWTON_STEPS, blank_equations, equations_of, integrate, quantiles, unsigned_codes
from obn_dist.survey.sample import Sample

Search = Callable[..., Learned]
"""Called as `climb` is."""

_MOST_STYLE = 1.5
_AIC = Prices.of("aic", 1)


class Scored(NamedTuple):
    network: Network
    score: float
    """The marginal deviance plus the criterion's penalty."""
    aic: float


@cache
def error_spread(link: str) -> float:
    """The standard deviation of the link's distribution. Cauchit has none, and gets a normal's of equal quartiles."""
    normal, own = quantiles(link)
    return float(np.ptp(np.quantile(own, [0.25, 0.75]) / 1.349) if link == "cauchit" else own.std() / normal.std())


class StructuralEM:
    """`rules` cover the items and then the hidden nodes. The start's arrows are kept only if `keep_arrows`."""

    def __init__(
        self, sample: Sample, rules: Rules, criterion: str, start: Network, keep_arrows: bool, rng: np.random.Generator
    ) -> None:
        sample = self._sample = sample.drawn()
        self._rules, self._start, self._rng = rules, start, rng
        self._prices, self._shares = Prices.of(criterion, sample.size), sample.weights / sample.weights.sum()
        self._items, self._count = len(sample.items), len(sample.weights)
        begun = equations_of(start)
        hidden = len(begun.precision)

        codes, self._gaps = unsigned_codes(sample.codes)
        self._modes, values = np.zeros((2, hidden, self._count))
        visit_respondents(begun, codes, self._gaps, self._seeds(), self._modes, NEWTON_STEPS - 1, values, True, 0)
        self._rows = distinct_rows(self._among_given_answers(codes), sample.weights, sample.levels, merge=False)
        self._present = self._rows.totals > 0
        self._levels = np.append(self._present.sum(axis=1), np.full(hidden, 2))

        self._model = blank_equations(start.link, self._levels[: self._items], hidden)._replace(style=begun.style)
        self._model.stretched[:] = begun.stretched & (self._levels[: self._items] > 2)
        padded = len(self._rows.weights)
        self._drawn = Drawn(np.zeros((hidden, padded)), np.ones((2, padded)), self._model.stretched)
        self._drawn.values[:, : self._count] = values
        self._work = new_workspace(self._rows, start.link, self._drawn)
        self._deviance = deviance_function(ordinal_deviance, self._work)
        self._deviances, self._cold = np.zeros(self._items), np.ones(self._items, dtype=bool)

        adjacency = np.zeros_like(rules.allowed)
        adjacency[: self._items, : self._items] = start.graph.matrix & keep_arrows
        adjacency[self._items :, : self._items] = begun.slopes.T != 0
        if (adjacency | rules.required)[: self._items].sum(axis=0).max() > rules.max_parents:
            adjacency[: self._items] = False
        self._adopt(adjacency & rules.allowed | rules.required)
        self._standardise()
        self._refit()

    def _seeds(self) -> Ints:
        return self._rng.integers(2**62, size=self._count)

    def _among_given_answers(self, codes: Codes) -> Codes:
        """A level that only a draw had given could vanish with the next draw, and leave its threshold undefined."""
        for answers, gaps in zip(codes, self._gaps, strict=True):
            if gaps.any():
                counts = np.bincount(answers[~gaps], minlength=answers.max() + 1)
                answers[counts[answers] == 0] = counts.argmax()
        return codes

    def _adopt(self, adjacency: Flags) -> None:
        model, items, arrows = self._model, self._items, adjacency.T[: self._items]
        self._cold |= (arrows != model.arrows).any(axis=1)
        model.arrows[:] = arrows
        model.slopes[~arrows[:, items:]] = 0
        model.order[:] = reach(self.graph.parents, range(items))

    @property
    def graph(self) -> Graph:
        return Graph(self._sample.names, np.ascontiguousarray(self._model.arrows[:, : self._items].T))

    def _standardise(self) -> None:
        """Moving the draws' mean and spread into the parameters converges faster than waiting for them to settle."""
        values = self._drawn.values[:, : self._count]
        values -= (values @ self._shares)[:, None]
        covariance = values * self._shares @ values.T
        spreads = np.sqrt(np.maximum(np.diag(covariance), 1e-9))
        values /= spreads[:, None]
        # As much as one respondent for each hidden value, which keeps traits that coincide apart.
        doubt = len(values) / (self._sample.size + len(values))
        self._correlation = (1 - doubt) * covariance / np.outer(spreads, spreads) + doubt * np.eye(len(values))
        if style := self._model.style and min(self._model.style * spreads[-1], _MOST_STYLE):
            self._drawn.stretches[1, : self._count] = np.exp(style * values[-1])
        self._model = self._model._replace(style=float(style), precision=np.linalg.inv(self._correlation))

    def _refit(self) -> None:
        model = self._model
        arrays = model.thresholds, model.effects, model.slopes
        refit(self._work, self._deviance, model.arrows, arrays, self._cold, self._deviances)
        self._cold[:] = False
        self._centre()

    def _centre(self) -> None:
        self._model.centres[:] = self._model.thresholds.sum(axis=1) / np.maximum(self._levels[: self._items] - 1, 1)

    @property
    def _is_exact(self) -> bool:
        return not (len(self._modes) or self._gaps.any())

    def step(self, times: int = 1) -> None:
        for _ in range(0 if self._is_exact else times):
            arrays = self._rows.codes, self._gaps, self._seeds(), self._modes
            visit_respondents(self._model, *arrays, 1, self._drawn.values, False, 0)
            self._standardise()
            self._refit()

    def search(self, how: Search, strictness: float = 1.0) -> None:
        """Go on from the present graph, on the present draws. `strictness` multiplies the whole penalty."""
        rules, start = self._rules, np.zeros_like(self._rules.allowed)
        start[:, : self._items] = self._model.arrows.T
        forget_products(self._work)
        scores = drawn_scores(self._rows, self._work, self._levels, Prices(*(strictness * own for own in self._prices)))
        self._adopt(how(scores, rules, self._rng, start=start).graph.matrix)
        self._refit()

    def unstretch_misfits(self) -> None:
        """A column may look like a rating scale, as age in five bands does, and owe nothing to the style."""
        stretched, with_stretch = self._model.stretched, self._deviances.copy()
        if (before := stretched.copy()).any():
            stretched[:], self._cold = False, before.copy()
            self._refit()
            stretched[:], self._cold = before & (with_stretch < self._deviances + self._prices.per_threshold), before
            self._refit()

    def average(self, steps: int) -> None:
        """Take the mean of further steps' estimates, in which the draws' noise cancels."""

        def state() -> list[Floats]:
            model = self._model
            return [model.thresholds, model.effects, model.slopes, self._correlation, np.array(model.style)]

        means = [array.copy() for array in state()]
        for done in range(1, 0 if self._is_exact else steps + 1):
            self.step()
            for mean, array in zip(means, state(), strict=True):
                mean += (array - mean) / done
        for mean, array in zip(means, state(), strict=True):
            array[...] = mean
        self._model = self._model._replace(style=float(means[-1]), precision=np.linalg.inv(self._correlation))
        self._centre()

    def result(self, draws: int, rng: np.random.Generator) -> Scored:
        """The score has the hidden values integrated out, with random numbers that compared models share."""
        model, seeds = self._model, rng.integers(2**62, size=self._count)
        found = integrate(model, self._rows.codes, self._gaps, seeds, draws, self._modes)
        deviance, network = (
            -2 * found.log_likelihoods @ self._sample.weights,
            self._network(found.means**2 @ self._shares),
        )
        return Scored(network, float(deviance + self._penalty(self._prices)), float(deviance + self._penalty(_AIC)))

    def _penalty(self, prices: Prices) -> float:
        arrows, hidden, free = self._model.arrows, len(self._modes), self._levels - 1
        unjoined = free[: self._items].sum() + hidden * (hidden - 1) / 2 + bool(self._model.style)
        joined = (
            prices.per_parent_level * arrows @ free + prices.per_child_level * arrows.sum(axis=1) * free[: self._items]
        )
        return prices.per_threshold * unjoined + joined.sum()

    def _network(self, reliability: Floats) -> Network:
        model, sample, hidden = self._model, self._sample, self._start.hidden
        regressions, spreads = [], np.zeros(self._items)
        for child in range(self._items):
            parents = np.flatnonzero(model.arrows[child, : self._items]).tolist()
            own = {at: model.effects[child, model.first_level[at] : model.first_level[at + 1]] for at in parents}
            predictor = model.slopes[child] @ self._drawn.values
            for parent, effects in own.items():
                predictor += effects[self._rows.codes[parent]]
            predictor = predictor[: self._count]
            spreads[child] = np.sqrt((predictor - predictor @ self._shares) ** 2 @ self._shares)
            regressions.append(self._on_survey_levels(child, own))
        nodes = unordered(sample.items)
        filled = sample.codes.copy() if nodes else sample.codes
        for node in nodes:
            filled[node] = np.flatnonzero(self._present[node])[self._rows.codes[node, : self._count]]
        spreads = np.hypot(spreads, error_spread(self._start.link))
        hidden = hidden and replace(
            hidden,
            correlation=self._correlation.copy(),
            style=model.style,
            reliability=reliability.clip(0, 1),
            spreads=spreads,
        )
        return Network(
            sample.items, self.graph, regressions, Profiles.fitted(replace(sample, codes=filled), nodes), hidden
        )

    def _on_survey_levels(self, child: int, own: dict[int, Floats]) -> Ordinal:
        model, levels, effects = self._model, self._sample.levels, {}
        for parent, values in own.items():
            effects[parent] = np.full(levels[parent], np.nan)
            effects[parent][self._present[parent, : levels[parent]]] = values - values[0]
        inner = model.thresholds[child, : self._levels[child] - 1] - sum(values[0] for values in own.values())
        bounds = np.concatenate([[-np.inf], inner, [np.inf]])
        loaded = np.flatnonzero(model.arrows[child, self._items :]).tolist()
        return Ordinal(
            child,
            self._start.link,
            bounds[self._present[child, : levels[child] - 1].cumsum()],
            effects,
            slopes={self._items + at: float(model.slopes[child, at]) for at in loaded},
            stretch=Stretch(len(self._levels) - 1, model.style) if model.stretched[child] else None,
        )
