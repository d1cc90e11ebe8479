"""Variances under the sampling design, from each row's influence on an estimate."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np
from scipy.sparse import csr_array

from obn_dist.arrays import Floats, Ints
from obn_dist.survey.design import Units
from obn_dist.survey.design_effect import kish_size
from obn_dist.survey.survey import Survey


def _summing(owners: Ints) -> csr_array:
    """The matrix that adds up rows by their owner."""
    return csr_array((np.ones(len(owners)), (owners, np.arange(len(owners)))))


class Domain:
    """Some rows of a design. Its other units count with an influence of zero."""

    def __init__(self, units: Units, rows: slice, weights: Floats) -> None:
        self.rows = rows
        own, self.unit_of_row = np.unique(units.of_row[rows], return_inverse=True)
        strata, stratum = np.unique(np.searchsorted(units.per_stratum.cumsum(), own, "right"), return_inverse=True)
        self._by_unit, self._by_stratum = _summing(self.unit_of_row), _summing(stratum)
        counts = units.per_stratum[strata]
        self._of_stratum = 1 / np.maximum(counts - 1, 1)
        self._of_unit = (counts * self._of_stratum)[stratum]
        evenness = kish_size(self._by_unit @ weights[rows]) / len(own)
        self.degrees = max((len(own) - len(strata)) * evenness, 1.0)
        """Of freedom: units less strata, and fewer where a few units hold most of the weight."""

    def variances(self, influence: Floats) -> Floats:
        """`influence` is the domain's rows by estimates, with the rows' weights in it."""
        totals = self._by_unit @ influence
        return np.maximum(self._of_unit @ totals**2 - self._of_stratum @ (self._by_stratum @ totals) ** 2, 0)


class GroupedDesign:
    """The design of groups' rows, laid end to end as `pooled` does."""

    def __init__(self, groups: Sequence[Survey], weights: Floats) -> None:
        own = [group.design.units for group in groups if group.design.units]
        if len(own) == len(groups):
            units = Units(np.concatenate([one.of_row for one in own]), own[0].per_stratum)
        else:
            units = Units(np.arange(len(weights)), np.array([len(weights)]))
        ends = accumulate((group.rows_used for group in groups), initial=0)
        self.weights = weights
        self.whole = Domain(units, slice(None), weights)
        self.groups = [Domain(units, slice(*span), weights) for span in pairwise(ends)]
