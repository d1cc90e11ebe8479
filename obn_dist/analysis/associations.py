"""One item's partial associations in each group, with every respondent's influence on them."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from obn_dist.arrays import Codes, Floats, Ints
from obn_dist.kernels.links import row_terms
from obn_dist.learners.curves import curve_basis
from obn_dist.survey.items import Item
from obn_dist.survey.linearisation import GroupedDesign

_RIDGE = 0.1
"""Keeps a separated fit finite, and is worth a fraction of one respondent."""
_SHAPING_ROWS = 30_000
"""Enough to space a parent's levels, which only the power of a test depends on."""
_MOST_STEPS = 40
_CLOSE_ENOUGH = 1e-4
_LEAST_INFORMATION = 1.0
"""With less, a coefficient's standard error exceeds any plausible coefficient, and the group is not compared."""


class Slopes(NamedTuple):
    """Some coefficients, estimated in each group."""

    values: Floats
    """Groups by coefficients."""
    influence: Floats
    """All rows by coefficients: what each row adds to its own group's estimate."""
    model_variances: Floats
    """As the regression itself gives them. Infinite where a group says nothing of the coefficient."""

    def take(self, columns: Ints | slice) -> "Slopes":
        return Slopes(*(array[:, columns] for array in self))

    @classmethod
    def joined(cls, parts: Sequence["Slopes"]) -> "Slopes":
        return cls(*map(np.hstack, zip(*parts, strict=True)))


def normal_scores(answers: Codes, weights: Floats, levels: int) -> tuple[Floats, float]:
    """For each level, the mean of the normal variable that was cut into them; and the variance that this keeps."""
    shares = np.bincount(answers, weights, levels) / weights.sum()
    density = np.exp(-(ndtri(np.append(0, shares.cumsum()).clip(0, 1)) ** 2) / 2) / np.sqrt(2 * np.pi)
    scores = np.where(shares > 0, -np.diff(density), 0) / np.maximum(shares, 1e-300)
    return scores, float(shares @ scores**2)


class Probit:
    """A weighted ordinal probit regression on any columns, given as columns by rows.

    The networks' own fits pool equal rows, and so cannot give a row's influence.
    """

    def __init__(self, answers: Codes, weights: Floats, columns: Floats) -> None:
        totals = np.bincount(answers, weights)
        self._answers = np.maximum((totals > 0).cumsum() - 1, 0)[answers]
        self._weights, self._columns = weights, self._centred(columns, weights)
        cuts = ndtri(totals[totals > 0].cumsum()[:-1] / totals.sum())
        self._cuts = len(cuts)
        self._is_upper = self._answers == np.arange(len(cuts))[:, None]
        self._is_lower = self._answers == np.arange(len(cuts))[:, None] + 1
        self._ridge = np.append(np.zeros(len(cuts)), np.full(len(columns), _RIDGE))
        self._maximise(np.append(cuts, np.zeros(len(columns))))

    @staticmethod
    def _centred(columns: Floats, weights: Floats) -> Floats:
        return columns - (columns @ weights / (weights.sum() or 1))[:, None]

    def _log_likelihood(self, estimates: Floats) -> float:
        bounds = np.concatenate([[-np.inf], estimates[: self._cuts], [np.inf]])
        if (np.diff(bounds) <= 0).any():
            return -np.inf
        self.predictor = estimates[self._cuts :] @ self._columns
        terms = row_terms("probit", bounds[self._answers] - self.predictor, bounds[self._answers + 1] - self.predictor)
        self._at_upper, self._at_lower, self._upper, self._lower, self._mixed = terms[1:] * self._weights
        return float(np.log(np.maximum(terms[0], 1e-290)) @ self._weights - self._ridge @ estimates**2 / 2)

    def _maximise(self, estimates: Floats) -> None:
        reached = self._log_likelihood(estimates)
        for _ in range(_MOST_STEPS):
            self._inverse = np.linalg.inv(self._information())
            gradient = self._scores().sum(axis=1) - self._ridge * estimates
            step = self._inverse @ gradient
            if step @ gradient < _CLOSE_ENOUGH:
                break
            while (tried := self._log_likelihood(estimates + step)) < reached:
                step /= 2
            estimates, reached = estimates + step, tried
        self.coefficients = estimates[self._cuts :]

    @property
    def residuals(self) -> Floats:
        """Weighted: each row's gradient by its predictor."""
        return self._at_lower - self._at_upper

    def _scores(self) -> Floats:
        by_cuts = self._is_upper * self._at_upper - self._is_lower * self._at_lower
        return np.vstack([by_cuts, self._columns * self.residuals])

    def _information_with(self, columns: Floats) -> Floats:
        by_cuts = -(self._is_upper * self._upper + self._is_lower * self._lower)
        return np.vstack([by_cuts, self._columns * (self._upper + self._lower)]) @ columns.T

    def _information(self) -> Floats:
        cuts = self._cuts
        upper, lower, mixed = (
            np.bincount(self._answers, terms, cuts + 1) for terms in (self._upper, self._lower, self._mixed)
        )
        information = np.zeros((len(self._ridge), len(self._ridge)))
        information[:, cuts:] = self._information_with(self._columns)
        information[cuts:, :cuts] = information[:cuts, cuts:].T
        information[range(cuts), range(cuts)] = (upper - mixed)[:-1] + (lower - mixed)[1:] + 1e-9
        below, above = np.arange(cuts - 1), np.arange(1, cuts)
        information[below, above] = information[above, below] = mixed[1:-1]
        return information + np.diag(self._ridge)

    def slopes(self, others: Floats) -> Slopes:
        """The coefficients, and after them the one that each of `others` would get, by one Newton step."""
        others, scores = self._centred(others, self._weights), self._scores().T
        cross = self._information_with(others)
        absorbed = self._inverse @ cross
        information = others**2 @ (self._upper + self._lower) - (cross * absorbed).sum(axis=0) + _RIDGE
        added = (others.T * self.residuals[:, None] - scores @ absorbed) / information
        variances = np.append(np.diag(self._inverse)[self._cuts :], 1 / information)
        total, squares = self._weights.sum(), self._weights @ self._weights
        size = total**2 / (squares or 1)
        # A fit follows its own rows a little, which makes their residuals too small.
        inflation = size / max(size - len(self._ridge), 1)
        return Slopes(
            np.append(self.coefficients, added.sum(axis=0))[None],
            np.hstack([scores @ self._inverse[:, self._cuts :], added]) * np.sqrt(inflation),
            np.where(variances < 1 / _LEAST_INFORMATION, variances * inflation * squares / (total or 1), np.inf)[None],
        )


class Family(NamedTuple):
    """An item with its parents, and the other items whose association with it is tested here."""

    child: int
    parents: list[int]
    others: list[int]
    held: int = 0
    """So many of the first `others` are adjusted for too."""

    def holding(self, other: int) -> "Family":
        rest = [one for one in self.others[self.held :] if one != other]
        return self._replace(others=[*self.others[: self.held], other, *rest], held=self.held + 1)


class Associations(NamedTuple):
    pairs: Slopes
    """On the parents, and then on the others."""
    spreads: Floats
    """Groups by pairs: the standard deviation of the latent variable behind each of those columns."""
    weights: Floats
    """The same slopes, standardised within each group."""
    hidden: Slopes


class Regressors:
    """The answers as columns that mean the same in every group, so that their coefficients can be compared."""

    def __init__(self, codes: Codes, items: Sequence[Item], design: GroupedDesign) -> None:
        levels = [len(item.levels) for item in items]
        self._codes, self._levels, self._items, self._design = codes, levels, items, design
        weights = design.weights
        self._scores = [normal_scores(own, weights, count)[0] for own, count in zip(codes, levels, strict=True)]
        self._kept = np.array(
            [
                [
                    normal_scores(own[group.rows], weights[group.rows], count)[1]
                    for own, count in zip(codes, levels, strict=True)
                ]
                for group in design.groups
            ]
        )
        self._shaping_rows = np.arange(0, len(weights), 1 + len(weights) // _SHAPING_ROWS)
        self._membership = np.array([np.isin(self._shaping_rows, np.r_[group.rows]) for group in design.groups])

    def _column(self, item: int, values: Floats) -> Floats:
        """Standardised, and rising with the answers on the whole."""
        weights, answers = self._design.weights, self._codes[item]
        shares = np.bincount(answers, weights, len(values)) / weights.sum()
        values = values - shares @ values
        sign = -1 if shares @ (values * self._scores[item]) < 0 else 1
        return (sign * values / max(np.sqrt(shares @ values**2), 1e-9))[answers]

    def _basis(self, item: int) -> Floats:
        """Terms by levels."""
        if not self._items[item].continuous:
            return np.eye(self._levels[item])
        totals = np.bincount(self._codes[item], self._design.weights, self._levels[item])
        return curve_basis(np.array(self._items[item].levels, float), totals.astype(float))

    def _columns(self, family: Family, weights: Floats, hidden: Floats) -> Floats:
        """A parent's levels are spaced by their effects in all groups together, each group at its own level."""
        some, levels, shapes = self._shaping_rows, self._levels, {}
        codes, counted = self._codes[:, some], weights[some]
        if counted.any() and (family.parents or not all(self._items[other].ordered for other in family.others)):
            bases = {parent: self._basis(parent) for parent in family.parents}
            terms = [basis[:, codes[parent]] for parent, basis in bases.items()]
            common = Probit(codes[family.child], counted, np.vstack([*terms, hidden[:, some], self._membership]))
            effects = np.split(common.coefficients, list(accumulate(map(len, terms))))
            shapes = {parent: own @ bases[parent] for parent, own in zip(bases, effects, strict=False)}
            for other in family.others:
                if not self._items[other].ordered:
                    sums, totals = (
                        np.bincount(codes[other], own, levels[other]) for own in (common.residuals, counted)
                    )
                    shapes[other] = sums / (totals + 1)
        items = family.parents + family.others
        columns = [self._column(item, shapes.get(item, self._scores[item])) for item in items]
        return np.reshape(columns, (len(items), len(weights)))

    def associations(self, family: Family, weights: Floats, hidden: Floats) -> Associations:
        """Given the parents and the `hidden` values. `weights` are zero where the child was not answered."""
        columns, parents = self._columns(family, weights, hidden), len(family.parents) + family.held
        found, spreads, totals = [], [], []
        for group in self._design.groups:
            own, shares = columns[:, group.rows], weights[group.rows] / weights[group.rows].sum()
            given = np.vstack([hidden[:, group.rows], own[:parents]])
            fit = Probit(self._codes[family.child, group.rows], weights[group.rows], given)
            found.append(fit.slopes(own[parents:]))
            spreads.append(np.sqrt((own - (own @ shares)[:, None]) ** 2 @ shares))
            totals.append(1 + fit.predictor**2 @ shares)
        slopes = Slopes(*map(np.vstack, zip(*found, strict=True)))
        pairs = slopes.take(slice(len(hidden), None))
        raw = np.where(np.isfinite(pairs.model_variances), pairs.values * spreads, np.nan)
        added = np.where(np.arange(len(columns)) < parents, 0, raw**2)
        latent = spreads / np.sqrt(np.maximum(self._kept[:, family.parents + family.others], 1e-9))
        return Associations(
            pairs, np.maximum(latent, 1e-3), raw / np.sqrt(np.c_[totals] + added), slopes.take(slice(len(hidden)))
        )
