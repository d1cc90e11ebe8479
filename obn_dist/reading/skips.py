"""Items that some respondents were never asked. Imputing those would invent answers."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from obn_dist.arrays import GAP, Flags
from obn_dist.reading.off_scale import customary_codes
from obn_dist.reading.scale import CONTINUOUS, Scale

_MOST_ROWS = 5_000
_LEAST_SKIPS = 20
_LEAST_SHARE = 0.02
_LEAST_ROWS_AT_LEVEL = 5
_NEARLY_ALL = 0.98
_MOST = 0.8
_FIRST_WORDS = 4
_NOT_ASKED = re.compile("skip|not (asked|administered)", re.IGNORECASE)


@dataclass(frozen=True)
class Skip:
    rule: str
    """Who was not asked, to follow "not asked"."""
    gate: Scale | None = None
    """The column whose levels decide it, if a single one does."""
    closed: tuple[int, ...] = ()
    bounds: tuple[float, float] | None = None
    """For a continuous gate: those at or beyond either bound were not asked."""

    def rows(self, gate: Scale) -> Flags:
        if self.bounds is None:
            return np.isin(gate.codes(), self.closed)
        return _beyond(_measurements(gate, slice(None)), self.bounds)


def find_skipped(items: Sequence[Scale], groups: Sequence[str], others: Sequence[Scale]) -> dict[str, Skip]:
    """By column, a rule under which nearly nobody answered, and which explains most gaps."""
    total = len(items[0].column)
    if all(sum(item.answers.values()) > total - max(_LEAST_SKIPS, _LEAST_SHARE * total) for item in items):
        return {}
    rows = np.arange(total)
    if total > _MOST_ROWS:
        rows = np.random.default_rng(0).choice(total, _MOST_ROWS, replace=False)
    codes = np.array([item.codes(rows) for item in items])
    answered = codes.max(axis=0) != GAP
    rows, codes = rows[answered], codes[:, answered]
    unasked = np.array([_unasked(item, rows) for item in items])
    gappy = np.flatnonzero(unasked.sum(axis=1) >= max(_LEAST_SKIPS, _LEAST_SHARE * len(rows))).tolist()
    if not gappy:
        return {}

    found: dict[str, Skip] = {}
    gaps, totals = _bits(unasked[gappy]), unasked[gappy].sum(axis=1)
    gates = sorted((*items, *others), key=lambda scale: scale.column.name)
    for gate in (gate for gate in gates if not (gate.unfit or gate.continuous)):
        steps = gate.levels
        at_level = _bits(gate.codes(rows) == np.arange(len(steps), dtype=np.int8)[:, None])
        sizes = np.bitwise_count(at_level).sum(axis=1)
        possible = np.flatnonzero((sizes >= _LEAST_ROWS_AT_LEVEL) & (_NEARLY_ALL * sizes <= totals.max()))
        # Most levels are ruled out by the first few hundred rows, in which many with that level did answer.
        few = at_level[possible, :_FIRST_WORDS]
        answers = np.bitwise_count(~gaps[:, None, :_FIRST_WORDS] & few).sum(axis=2).min(axis=0)
        possible = possible[answers <= (1 - _NEARLY_ALL) * sizes[possible] + 1]
        if not len(possible):
            continue
        skips = np.bitwise_count(gaps[:, None] & at_level[possible]).sum(axis=2)
        closed = skips >= _NEARLY_ALL * sizes[possible]
        for at in np.flatnonzero((skips * closed).sum(axis=1) >= np.maximum(_LEAST_SKIPS, _MOST * totals)).tolist():
            levels = tuple(possible[closed[at]].tolist())
            labels = " or ".join(steps[level].label for level in levels)
            found.setdefault(items[gappy[at]].column.name, Skip(f"where {gate.name!r} is {labels}", gate, levels))
    for gate in (gate for gate in gates if gate.unfit == CONTINUOUS or gate.is_measured):
        for at, skip in _by_thresholds(gate, rows, unasked[gappy]):
            found.setdefault(items[gappy[at]].column.name, skip)
    for group in {groups[at] for at in gappy}:
        members = [at for at, own in enumerate(groups) if own == group]
        above, given = (codes[members] > 0).sum(axis=0), (codes[members] != GAP).sum(axis=0)
        for at in set(members).intersection(gappy):
            lowest = (above == (codes[at] > 0)) & (given > (codes[at] != GAP))
            skipped = np.count_nonzero(unasked[at] & lowest)
            if skipped >= max(_LEAST_SKIPS, _NEARLY_ALL * lowest.sum(), _MOST * unasked[at].sum()):
                found.setdefault(items[at].column.name, Skip("of those who gave the lowest answer throughout"))
    return found


def _by_thresholds(gate: Scale, rows: np.ndarray, unasked: Flags) -> Iterator[tuple[int, Skip]]:
    """The rows of `unasked` whose gaps lie at one or both ends of a continuous column, such as age."""
    values = _measurements(gate, rows)
    order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
    ends = (order[:_LEAST_SKIPS], order[-_LEAST_SKIPS:])
    possible = np.logical_or(*(unasked[:, end].sum(axis=1) >= _MOST * _LEAST_SKIPS for end in ends))
    known: list[tuple[float, float]] = []
    for at in np.flatnonzero(possible).tolist():
        gaps, rising = unasked[at, order], values[order]
        own = (_last_skipped(rising, gaps), -_last_skipped(-rising[::-1], gaps[::-1]))
        # Items behind one filter get one rule, though a chance gap next to it would move a bound.
        for low, high in (*known, own):
            closed = _beyond(values, (low, high))
            skipped = np.count_nonzero(unasked[at] & closed)
            if skipped >= max(_LEAST_SKIPS, _NEARLY_ALL * closed.sum(), _MOST * unasked[at].sum()):
                sides = [f"{low:.12g} or less"] * math.isfinite(low) + [f"{high:.12g} or more"] * math.isfinite(high)
                known += [(low, high)] * ((low, high) not in known)
                yield at, Skip(f"where {gate.name!r} is {' or '.join(sides)}", gate, bounds=(low, high))
                break


def _last_skipped(rising: NDArray[np.float64], gaps: Flags) -> float:
    """The value up to which nearly all have a gap, or minus infinity."""
    ends = np.flatnonzero(np.append(np.diff(rising) > 0, True))
    skips = np.cumsum(gaps)[ends]
    fits = (skips >= _LEAST_SKIPS) & (skips >= _NEARLY_ALL * (ends + 1))
    surplus = np.where(fits, 2 * skips - (ends + 1), -1)
    return float(rising[ends[surplus.argmax()]]) if fits.any() else -math.inf


def _measurements(gate: Scale, rows: Any) -> NDArray[np.float64]:
    """Without missing codes, since an age of 999 would hide the end of the range."""
    values = gate.column.measurements(rows)
    whole = [int(value) for value in np.unique(values[np.isfinite(values) & (values == values.round())])]
    codes = [*customary_codes(whole), *(value for value in gate.missing if not isinstance(value, str))]
    return np.where(np.isin(values, codes), np.nan, values)


def _beyond(values: NDArray[np.float64], bounds: tuple[float, float]) -> Flags:
    return (values <= bounds[0]) | (values >= bounds[1])


def _bits(flags: Flags) -> NDArray[np.uint64]:
    return np.packbits(np.pad(flags, ((0, 0), (0, -flags.shape[1] % 64))), axis=1).view(np.uint64)


def _unasked(item: Scale, rows: np.ndarray) -> Flags:
    """Whoever chose a non-answer in words was asked."""
    gaps = {value for value in item.missing if not isinstance(value, str) or _NOT_ASKED.search(value)}
    return item.column.rows_with({None, *gaps}, rows)
