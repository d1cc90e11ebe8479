"""One item's regression on other items' answers and on continuous values, as an edge and its rivals need it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from obn_dist.arrays import Floats
from obn_dist.kernels.links import row_terms
from obn_dist.kernels.regression import Regressions
from obn_dist.kernels.rows import Rows

_MOST_STEPS = 50
_LAST_GAIN = 0.01
_RIDGE = 1e-6


class Family(NamedTuple):
    """P(child <= level) = F(stretch × the level's threshold - the parents' effects - slopes × values)."""

    child: int
    parents: Sequence[int]
    values: Sequence[Floats] = ()
    """Of each continuous parent, by row."""
    stretches: Floats | None = None

    def with_parent(self, parent: int) -> "Family":
        return self._replace(parents=[*self.parents, parent])

    @property
    def terms(self) -> list[Floats]:
        """What has a slope. That of the last, in a stretched family, is the point about which it is stretched."""
        return [*self.values, *([] if self.stretches is None else [self.stretches - 1])]


class Estimates(NamedTuple):
    log_likelihood: float
    thresholds: Floats
    effects: list[Floats]
    slopes: Floats

    def predictor(self, rows: Rows, family: Family) -> Floats:
        parts = [own[rows.codes[at, : rows.distinct]] for at, own in zip(family.parents, self.effects, strict=True)]
        parts += [slope * values for slope, values in zip(self.slopes, family.terms, strict=True)]
        return sum(parts, np.zeros(rows.distinct))

    def bounds(self, rows: Rows, family: Family) -> Floats:
        """Of the error, between which the child has each level: rows by one more than its levels."""
        stretches = 1.0 if family.stretches is None else family.stretches[:, None]
        return stretches * np.r_[-np.inf, self.thresholds, np.inf] - self.predictor(rows, family)[:, None]


def estimate(rows: Rows, regressions: Regressions, family: Family) -> Estimates:
    """`regressions` are on the same rows. They fit the answers' effects, and Newton's method goes on from there."""
    fit, terms = regressions.fit(family.child, family.parents), family.terms
    slopes = np.zeros(len(terms))
    if not terms:
        return Estimates(fit.log_likelihood, fit.thresholds, fit.effects, slopes)
    if family.stretches is not None:
        slopes[-1] = fit.thresholds.mean()

    codes, cuts = rows.codes[:, : rows.distinct], len(fit.thresholds)
    dummies = [
        codes[at] == np.arange(1, len(own))[:, None] for at, own in zip(family.parents, fit.effects, strict=True)
    ]
    shifts, answers = -np.vstack([*dummies, *terms]), codes[family.child]
    stretches = 1.0 if family.stretches is None else family.stretches
    lower, upper = (np.vstack([stretches * (answers == np.arange(cuts)[:, None] + above), shifts]) for above in (1, 0))
    ends = np.where(answers == 0, -np.inf, 0), np.where(answers == cuts, np.inf, 0)
    start = np.concatenate([fit.thresholds, *(own[1:] for own in fit.effects), slopes])
    maximum, theta = _maximise(regressions.link, lower, upper, ends, rows.weights[: rows.distinct], start)
    thresholds, *effects, slopes = np.split(theta, np.cumsum([cuts, *map(len, dummies)]))
    return Estimates(maximum, thresholds, [np.r_[0, own] for own in effects], slopes)


def _maximise(
    link: str, lower: Floats, upper: Floats, ends: tuple[Floats, Floats], weights: Floats, theta: Floats
) -> tuple[float, Floats]:
    """A row's error lies between theta @ lower and theta @ upper, plus the `ends`."""
    best, step, widths = -np.inf, np.zeros(len(theta)), upper - lower
    for _ in range(_MOST_STEPS):
        tried = theta + step
        chances, *terms = row_terms(link, tried @ lower + ends[0], tried @ upper + ends[1])
        value = float(weights @ np.log(np.maximum(chances, 1e-300)))
        if not value > best:
            step /= 3
            continue
        best, theta = value, tried
        by_upper, by_lower, with_upper, with_lower, mixed = (weights * term for term in terms)
        gradient = upper @ by_upper - lower @ by_lower
        information = upper * with_upper @ upper.T + lower * with_lower @ lower.T - widths * mixed @ widths.T
        # A link that is not concave can curve the wrong way, where the step must still climb.
        curvatures, axes = np.linalg.eigh(information)
        step = axes @ (gradient @ axes / (np.abs(curvatures) + _RIDGE))
        if gradient @ step < 2 * _LAST_GAIN:
            break
        step /= max(1, np.abs(step).max() / 2)
    return best, theta
