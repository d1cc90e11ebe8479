"""A survey, parsed once. Nothing below this point checks the data again."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from obn_dist.arrays import Codes
from obn_dist.survey.design import Design
from obn_dist.survey.items import HasItems, Item


@dataclass(frozen=True, eq=False)
class Survey(HasItems):
    items: tuple[Item, ...]
    codes: Codes
    """The analysed rows only. Gaps remain unless they were dropped."""
    design: Design
    rows_read: int
    left_out: dict[str, str] = field(default_factory=dict)
    """Each column that is not used, with the reason."""
    notices: tuple[str, ...] = ()
    """What was done to the data, as sentences for the user."""

    @property
    def rows_used(self) -> int:
        return int(self.codes.shape[1])

    def reordered(self, positions: list[int]) -> Self:
        items = tuple(self.items[position] for position in positions)
        return replace(self, items=items, codes=np.ascontiguousarray(self.codes[positions]))


def pooled(groups: Sequence[Survey]) -> Survey:
    """Groups with the same items as one survey, in which each weighs as much as its effective size."""
    weights = [np.ones(group.rows_used) if group.design.weights is None else group.design.weights for group in groups]
    design = Design(sum(group.design.size for group in groups), np.concatenate(weights))
    codes = np.hstack([group.codes for group in groups])
    return Survey(groups[0].items, codes, design, sum(group.rows_read for group in groups))
