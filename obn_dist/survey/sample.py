"""One weighted sample, and the resamples of a survey: the ordinary bootstrap, Rao and Wu's, and case dropping."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from obn_dist.arrays import Codes, Flags, Floats, Ints
from obn_dist.streams import FULL_DATA, stream
from obn_dist.survey.design import Units
from obn_dist.survey.design_effect import kish_size
from obn_dist.survey.items import HasItems, Item
from obn_dist.survey.survey import Survey


@dataclass(frozen=True, eq=False)
class Sample(HasItems):
    """The full data or a resample of it. A resample is a vector of weights, never a copy."""

    items: tuple[Item, ...]
    codes: Codes
    """Shared with the survey, and possibly read-only. Learners get samples without gaps."""
    weights: Floats
    """One per row, and zero for a row that the resample left out."""
    size: float
    """The n of penalties and tests. The full data's weights sum to it."""
    imputed: Flags | None = None
    """Like `codes`, and True where a gap was filled. None if there were no gaps."""

    def take(self, rows: Ints, share: float = 1.0) -> Self:
        """These rows, as writable copies. They stand for `share` of the sample's size."""
        imputed = None if self.imputed is None else self.imputed.take(rows, axis=1)
        codes = self.codes.take(rows, axis=1)
        return replace(self, codes=codes, weights=self.weights[rows], size=self.size * share, imputed=imputed)

    def thinned(self, share: float, rng: np.random.Generator) -> Self:
        return self.take(np.flatnonzero(rng.random(len(self.weights)) < share), share)

    def drawn(self) -> Self:
        """Without the rows of zero weight."""
        return self.take(np.flatnonzero(self.weights))


def draw(survey: Survey, seed: int, replicate: int) -> Sample:
    """The sample of one replicate, or for FULL_DATA the survey as it is. Gaps remain."""
    design, rows = survey.design, survey.rows_used
    weights = np.ones(rows) if design.weights is None else design.weights
    if replicate != FULL_DATA:
        rng = stream(seed, replicate, "resample")
        if design.units is None:
            weights = weights * np.bincount(rng.integers(rows, size=rows), minlength=rows)
        else:
            weights = weights * _rao_wu_multipliers(design.units, rng)
    return Sample(survey.items, survey.codes, weights, design.size)


def drop_cases(survey: Survey, seed: int, subsample: int, share: float) -> Sample:
    """The survey without a random share of its respondents. The cluster design effect is taken to stay."""
    full = draw(survey, seed, FULL_DATA)
    ranks = stream(seed, subsample, "dropping").permutation(survey.rows_used)
    weights = np.where(ranks < round(survey.rows_used * (1 - share)), full.weights, 0)
    size = kish_size(weights) * (full.size / kish_size(full.weights))
    return replace(full, weights=weights * (size / weights.sum()), size=size)


def _rao_wu_multipliers(units: Units, rng: np.random.Generator) -> Floats:
    """Draw n - 1 of each stratum's n units with replacement, and count each draw n / (n - 1) times."""
    counts = units.per_stratum
    draws = np.maximum(counts - 1, 1)
    first_unit = np.repeat(np.cumsum(counts) - counts, draws)
    choices = np.repeat(counts, draws)
    rescaling = np.repeat(counts / draws, counts)
    while True:
        times = np.bincount(first_unit + rng.integers(choices), minlength=len(rescaling))
        multipliers = (times * rescaling)[units.of_row]
        # A group that lies in few units can be missed altogether, which leaves nothing to learn from.
        if multipliers.any():
            return multipliers
