"""Rows that are not one respondent each: previews and spam, repeated people, and a table of correlations."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from obn_dist.arrays import GAP, Flags, Ints
from obn_dist.errors import InputError
from obn_dist.reading.column import Column
from obn_dist.reading.lexicon import any_of, plain, word_files
from obn_dist.reading.names import has_word, names_person
from obn_dist.reading.scale import Scale
from obn_dist.reading.table import MOST_ITEMS, Notes, Table

_QUALTRICS_FALSE_CODES = {1, 2, 8, 9, 12, 17, 40}
"""Its Status for previews, tests and spam."""
_LEAST_PEOPLE = 10
_MOST_SPARE_ROWS = 5
"""Means, standard deviations and n, which some programs put beside a correlation matrix."""


def blank_false_rows(table: Table) -> tuple[Table, Flags]:
    """Empty the rows that the survey platform marks as previews or spam. They stay, so that rows keep their numbers."""
    data, false = table.data, np.zeros(table.data.num_rows, bool)
    marks = {name: patterns for words in word_files() for name, patterns in words.false_rows.items()}
    names = [plain(name).replace(" ", "") for name in data.column_names]
    for at, name in enumerate(names):
        notes = table.notes.get(at, Notes())
        if patterns := marks.get(name) or marks.get(notes.text.lower()):
            column, matches = Column(name, data.column(at), notes), any_of(patterns).fullmatch
            if column.holds_dates or column.distinct > len(_QUALTRICS_FALSE_CODES) * 3:
                continue
            coded = _QUALTRICS_FALSE_CODES if "responseid" in names and 0 in column.counts else set()
            marked = {value for value in column.counts if value in coded or matches(plain(column.label(value)))}
            false |= column.rows_with(marked)
    if false.all():
        raise InputError(
            "Every row is marked as a preview, a test or spam. "
            "To analyse them all the same, delete the columns Status and DistributionChannel."
        )
    return (
        replace(table, data=data.take(pa.array(np.arange(len(false)), mask=false))) if false.any() else table
    ), false


def refuse_correlations(columns: Mapping[str, Column], rows: int) -> None:
    if not 3 <= rows <= min(len(columns) + _MOST_SPARE_ROWS, MOST_ITEMS):
        return
    cells = np.array(
        [column.measurements() for column in columns.values() if not column.holds_dates] or [np.full(rows, np.nan)]
    )
    square = cells[~np.isnan(cells).all(axis=1)][-rows:]
    symmetric = (
        square.shape == (rows, rows)
        and np.nansum(square % 1) > 0
        and not np.isnan(np.fmax(square, square.T)[np.tril_indices(rows, -1)]).any()
        and not (abs(square - square.T) > 1e-6).any()
    )
    names = {plain(name) for name in columns}
    headed = any(
        len(names.intersection(plain(cell) for cell in column.examples(rows) if isinstance(cell, str)))
        >= max(3, 0.6 * len(names))
        for column in list(columns.values())[:2]
        if not column.holds_dates
    )
    if symmetric or headed:
        raise InputError(
            "This is a table of correlations or covariances, but the answers themselves are needed: "
            "one row for each respondent, and one column for each question."
        )


@dataclass(frozen=True)
class Repeats:
    column: str
    people: int
    repeated: int
    """How many of the people have several rows."""
    rows: int

    @property
    def matter(self) -> bool:
        """A few double submissions change nothing."""
        return 20 * self.repeated >= self.people


def find_repeats(items: Sequence[Scale], others: Sequence[Scale], by: Scale | None) -> Repeats | None:
    """The id that most often stands in several rows with answers, within the groups of `by`."""
    columns = [scale.column for scale in others if not scale.column.holds_dates]
    occasions = [column for column in columns if has_word(column.name, "occasions") and column.distinct > 1]
    places = [column for column in columns if has_word(column.name, "places")]
    ids = [
        column
        for column in columns
        if _LEAST_PEOPLE <= column.distinct < len(column)
        and (names_person(column.name) or (occasions and column not in (*occasions, *places)))
    ]
    if not ids or not items:
        return None
    answered = np.zeros(len(ids[0]), bool)
    for item in items:
        answered |= item.codes() != GAP
    found = []
    for column in ids:
        keys = column.keys()
        rows = answered & (keys >= 0)
        keys = keys[rows] if by is None else _paired(keys[rows], by.column.keys()[rows])
        sizes = np.unique(keys, return_counts=True)[1]
        repeats = Repeats(column.name, len(sizes), int(np.count_nonzero(sizes > 1)), len(keys))
        if repeats.people < _LEAST_PEOPLE or not repeats.repeated:
            continue
        if names_person(column.name):
            # Each country or school may number its people from 1.
            is_person = not any(_tells_apart(keys, place, rows) for place in places)
        else:
            # Whatever its name, most of its values recur, and never at the same occasion.
            few = [occasion for occasion in occasions if 2 * occasion.distinct <= repeats.people]
            is_person = 2 * repeats.repeated > repeats.people and any(_tells_apart(keys, one, rows) for one in few)
        found += [repeats] * is_person
    return max(found, key=lambda repeats: (repeats.repeated / repeats.people, repeats.column), default=None)


def _paired(first: Ints, second: Ints) -> Ints:
    return first * (second.max(initial=0) + 2) + second + 1


def _tells_apart(keys: Ints, column: Column, rows: Flags) -> bool:
    return len(np.unique(_paired(keys, column.keys()[rows]))) == len(keys)
