"""Columns that were computed from other items, told by their values: copies, recodings, totals, means and bands."""

from collections import Counter
from collections.abc import Container, Iterator, Sequence
from statistics import NormalDist
from typing import Any

import numpy as np

from obn_dist.arrays import GAP, Floats, Ints
from obn_dist.errors import listed
from obn_dist.reading.names import stem
from obn_dist.reading.patterns import cross_table, sample_rows, standardised
from obn_dist.reading.scale import Scale
from obn_dist.survey.cells import Level

_SCREENED_ROWS = 400
_LEAST_EVIDENCE = 15
"""So many answers, beyond the commonest one, must follow a rule before it is more than chance."""
_LEAST_BORDER_ROWS = 80
"""Rows times borders between levels. In a tiny sample, some sum or other splits a yes from a no."""
_SLIPS = 0.02
"""The share of those answers that may break it, having been corrected by hand."""
_MOST_TERMS = 60


def find_derived(items: Sequence[Scale], wanted: Container[Scale]) -> dict[Scale, str]:
    """With what each was computed from. Of two equal columns, a `wanted` one stays, or else the likelier original."""
    families = Counter(stem(item.column.name) for item in items)

    def standing(item: Scale) -> tuple[object, ...]:
        name, whole = item.column.name, not any(isinstance(value, float) for value in item.answers)
        return item not in wanted, item.guessed, not whole, -families[stem(name)] * bool(stem(name)), len(name), name

    items = sorted(items, key=standing)
    if len(items) < 2:
        return {}
    rows = sample_rows(len(items[0].column))
    positions, amounts = zip(*(_measure(item, rows) for item in items), strict=True)
    codes, names = np.array(positions), [item.name for item in items]
    found = {copy: f"a copy or recoding of {names[source]!r}" for copy, source in _copies(codes)}
    stems = [stem(item.column.name) for item in items]
    while len(rest := [at for at in range(len(items)) if at not in found]) > 2:
        sums = _Sums(codes[rest], [amounts[at] for at in rest], [stems[at] for at in rest]).find()
        for total, terms in sums.items():
            found[rest[total]] = f"computed from {listed(sorted(names[rest[term]] for term in terms))}"
        if not sums:
            break
    return {items[at]: reason for at, reason in found.items()}


def _measure(item: Scale, rows: Ints) -> tuple[np.ndarray, Floats]:
    """Each row's level, and the number that a total would count for each level."""
    groups: list[tuple[Level, ...]] = [step.values for step in item.steps if step.values]
    # A mean's fractions look like slips, and are on no step.
    groups += [(value,) for value in item.unplaced if isinstance(value, float)]
    numbers = [group[0] for group in groups if not isinstance(group[0], str)]
    if len(numbers) == len(groups):
        groups.sort()
    positions = {value: at for at, group in enumerate(groups[:100]) for value in group}
    amounts = np.sort(np.array(numbers, float)) if len(numbers) == len(groups) else np.arange(len(groups), dtype=float)
    return item.column.recode(lambda value: GAP if value is None else positions.get(value, GAP), rows), amounts


def _copies(codes: np.ndarray) -> Iterator[tuple[int, int]]:
    """Each column that another determines, with that other. Of two that determine each other, the later one."""
    before, after = codes[:, :-1][:, :_SCREENED_ROWS], codes[:, 1:][:, :_SCREENED_ROWS]
    both = (before != GAP) & (after != GAP)
    same, differ = (both & (before == after)).astype(np.float32), (both & (before != after)).astype(np.float32)
    # Two people with the same answer in a column have the same in its copy.
    possible = same @ differ.T <= 0.1 * np.outer(same.sum(axis=1), differ.mean(axis=1))
    possible &= np.outer(same.any(axis=1), differ.any(axis=1)) & ~np.eye(len(codes), dtype=bool)
    for copy in np.flatnonzero(possible.any(axis=0)).tolist():
        for source in np.flatnonzero(possible[:, copy]).tolist():
            table = cross_table(codes[source], codes[copy])
            if _determines(table) and (source < copy or not _determines(table.T)):
                yield copy, source
                break


def _determines(table: Ints) -> bool:
    """Whether the rows' levels fix the columns': one to one, or merged in their order, or around one peak."""
    table = table[table.any(axis=1)]
    if not table.size:
        return False
    evidence, mapped = table.sum() - table.sum(axis=0).max(), table.argmax(axis=1)
    one_to_one = len(set(mapped)) == len(mapped) > 2
    enough = evidence >= (_LEAST_EVIDENCE / 2 if one_to_one else _LEAST_EVIDENCE) and table.sum() >= 3 * len(table)
    moves = np.sign(np.diff(mapped))
    turns = np.count_nonzero(np.diff(moves[moves != 0]))
    return bool(enough and table.sum() - table.max(axis=1).sum() <= _SLIPS * evidence and (one_to_one or turns <= 1))


class _Sums:
    """Columns that rise with a plain sum of others, some perhaps reversed. Regression only suggests the terms."""

    def __init__(self, codes: np.ndarray, amounts: list[Floats], stems: list[str]) -> None:
        self.codes, self.amounts, self.stems = codes, amounts, stems
        self.values = np.array(
            [np.append(own, np.nan).astype(np.float32)[row] for own, row in zip(amounts, codes, strict=True)]
        )
        scores = standardised(self.values)
        products = (scores @ scores.T).astype(float)
        spread = np.sqrt(np.maximum(np.diag(products), 1e-9))
        self.correlation = products / np.outer(spread, spread)
        np.fill_diagonal(self.correlation, 1)
        self.precision = np.linalg.inv(self.correlation + 1e-3 * np.eye(len(codes)))

    def find(self) -> dict[int, list[int]]:
        count, rows = self.codes.shape
        explained = 1 - (rows - 1) / max(rows - count, rows / 2) / np.diag(self.precision)
        # Gaps were filled with the mean, which hides some of the fit.
        explained /= max(0.1, np.count_nonzero(self.codes != GAP) / self.codes.size) ** 2
        found: dict[int, list[int]] = {}
        # An item is also the total less the other items, so the columns with most levels go first.
        for total in sorted(np.flatnonzero(explained > 0.15).tolist(), key=lambda at: (-len(self.amounts[at]), -at)):
            if explained[total] > 0.75 * self._most_explained(total):
                guesses = self._guesses(total, [at for at in range(count) if at != total and at not in found])
                if terms := next(filter(None, (self._check(total, *guess) for guess in guesses)), None):
                    found[total] = terms
        return found

    def _most_explained(self, total: int) -> float:
        """The share of its variance that a normal sum would explain, were the column that sum cut into bands."""
        sizes = np.bincount(self.codes[total] + 1)[1:]
        shares = sizes[sizes > 0] / sizes.sum()
        normal, places = NormalDist(), np.arange(len(shares))
        covariance = sum(normal.pdf(normal.inv_cdf(share)) for share in np.cumsum(shares)[:-1].tolist())
        return covariance**2 / (shares @ places**2 - (shares @ places) ** 2) if len(shares) > 1 else np.inf

    def _guesses(self, total: int, others: list[int]) -> Iterator[tuple[list[int], Floats]]:
        """Terms in the order in which to add them, and their signs."""
        partial = -self.precision[total] / np.sqrt(np.diag(self.precision))
        by_partial = sorted(others, key=(-abs(partial)).tolist().__getitem__)[:_MOST_TERMS]
        if len(by_partial) < 2:
            return
        yield by_partial, np.sign(partial[by_partial])
        closeness = (-abs(self.correlation[total])).tolist()
        family = self.stems[min(others, key=closeness.__getitem__)]
        by_family = sorted(others, key=lambda at: (self.stems[at] != family, closeness[at]))[:_MOST_TERMS]
        yield by_family, np.sign(self.correlation[total, by_family])

    def _check(self, total: int, terms: list[int], signs: Floats) -> list[int] | None:
        """The first few terms whose sum fixes the column. Most guesses fail on a few rows already."""
        for size in (_SCREENED_ROWS // 2, None):
            own = self.codes[total, :size]
            rows = np.argsort(own, kind="stable")[np.count_nonzero(own == GAP) :]
            if not len(rows):
                continue
            starts = np.flatnonzero(np.diff(own[rows], prepend=GAP))
            sums = np.cumsum(self.values[terms][:, rows] * signs[:, None], axis=0)
            highest = np.fmax.accumulate(np.fmax.reduceat(sums, starts, axis=1), axis=1)
            fits: Any = ~(highest[:, :-1] > np.fmin.reduceat(sums, starts, axis=1)[:, 1:] - 1e-4).any(axis=1)
            if len(self.amounts[total]) > max(len(self.amounts[term]) for term in terms[:2]):
                fits |= _nearly_fixed(sums, own[rows])
            fits[0] = False
            if not fits.any():
                return None
        if not len(rows):
            return None
        sizes = np.add.reduceat(~np.isnan(sums), starts, axis=1, dtype=int)
        fits &= sizes.sum(axis=1) - sizes.max(axis=1) >= _LEAST_EVIDENCE + np.arange(len(terms)) / 2
        fits &= sizes.sum(axis=1) * (len(starts) - 1) >= _LEAST_BORDER_ROWS
        return terms[: int(fits.argmax()) + 1] if fits.any() else None


def _nearly_fixed(sums: Floats, levels: np.ndarray) -> np.ndarray:
    """For each sum, whether nearly all rows of a level share it, as in a total after a few answers were corrected."""
    alike = (np.diff(levels) == 0) & (levels[1:] != np.bincount(levels).argmax())
    moves = abs(np.diff(sums, axis=1)[:, alike])
    pairs = np.count_nonzero(~np.isnan(moves), axis=1)
    return (pairs >= _LEAST_EVIDENCE) & (np.count_nonzero(moves > 1e-4, axis=1) <= 4 * _SLIPS * pairs)
