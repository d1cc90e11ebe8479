"""Telling a sheet's answers from what surrounds them: a title, a header of one or more rows, a footer."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, zip_longest
from statistics import mode

import numpy as np
import pyarrow as pa

from obn_dist.arrays import Flags
from obn_dist.errors import InputError
from obn_dist.reading.column import Column
from obn_dist.reading.table import Notes, Table
from obn_dist.reading.wording import certain_ranks, is_non_answer
from obn_dist.survey.cells import Level, fold, identity, is_number, read_cell, tidy

FIRST_ROWS = 300
"""How many rows are enough to judge by."""

_QUALTRICS_IDS = ('{"ImportId"', "{'ImportId'")
_SURVEYMONKEY_FILLERS = ("Response", "Open-Ended Response")
_MOST_TITLE_CELLS = 3
_MOST_FOOTER_ROWS = 10
_MOST_CLOSED_ANSWERS = 20
_MOST_SPELLINGS = 6
_SUMMARIES = ("total", "totals", "grand total", "sum", "mean", "sd")

Row = Sequence[str]


@dataclass(frozen=True)
class Header:
    names: list[str]
    notes: dict[int, Notes]
    rows: int
    """How many rows stand above the answers."""
    notices: tuple[str, ...]
    parts: dict[int, tuple[str, str]]
    """For a header of two rows, each column's question and what stands below it."""


def find_header(first_rows: Sequence[Row], title: str) -> Header:
    filled = [(at, cells) for at, row in enumerate(first_rows) if any(cells := list(map(str.strip, row)))]
    if not filled:
        raise InputError(f"{title} is empty. It needs a header and one row per respondent.")
    rows = [row for _, row in filled]
    top = _first_wide_row(rows)
    names, below = [tidy(cell) for cell in rows[top]], rows[top + 1 :]
    if below and _is_answers(names, below):
        raise InputError(
            f"{title} has no header: its first row looks like the rows below it. "
            "Give it one row of column names, at the top only."
        )
    if below and all(len(row) == len(names) + 1 for row in below[:3]) and any(row[-1] for row in below[:20]):
        # R's write.table gives its row names no heading.
        names = ["", *names]

    extra = next((at + 1 for at, row in enumerate(below[:2]) if _holds_import_ids(row)), 0)
    if not extra and below and _is_second_header(names, below[0], below[1:]):
        extra = 1
    notes, parts = {}, {}
    if extra and not _holds_import_ids(below[0]):
        if _spans_questions(names, below[0]):
            parts = _parts(names, [tidy(cell) for cell in below[0]])
            names = [
                _joined(*parts[at]) if at in parts else name
                for at, name in enumerate([*names, *[""] * (max(parts, default=0) + 1 - len(names))])
            ]
        else:
            notes = {at: Notes(tidy(text)) for at, text in enumerate(below[0])}

    notices = []
    if top:
        notices.append(f"The header is in row {filled[top][0] + 1}; what stands above it is ignored.")
    if extra:
        notices.append(f"The header has {extra + 1} rows.")
    return Header(names, notes, filled[top + extra][0] + 1, tuple(notices), parts)


def _holds_import_ids(row: Row) -> bool:
    return any(cell.startswith(_QUALTRICS_IDS) for cell in row)


def is_footnote(row: Row) -> bool:
    """A line of prose in the first cell of a row that is otherwise empty."""
    words = row[0].split() if row else []
    return len(words) > 1 and words[0].endswith(":") and not any(map(tidy, row[1:]))


def answers_table(data: pa.Table, header: Header, notices: tuple[str, ...]) -> Table:
    """The rows below a header, without the totals and footnotes that end them."""
    last = data.slice(max(0, data.num_rows - _MOST_FOOTER_ROWS))
    rows = list(zip(*(column.to_pylist() for column in last.columns), strict=True))
    footer = 0
    for depth, cells in enumerate(reversed(rows), start=1):
        row = ["" if cell is None else tidy(str(cell)) for cell in cells]
        if any(row) and not is_footnote(row) and not _is_summary(data, data.num_rows - depth):
            break
        footer = depth if any(row) else footer
    ending = ("The totals or notes below the last respondent are ignored.",) if footer else ()
    table = Table(data.slice(0, data.num_rows - footer), header.notes, (*notices, *header.notices, *ending))
    return _condensed(table, header.parts) if header.parts else table


def _is_summary(data: pa.Table, at: int) -> bool:
    """SD also stands for South Dakota and for "strongly disagree", so the rest of the row has a say."""
    label = data.column(0)[at].as_py()
    if tidy(str(label)).casefold().rstrip(":") not in _SUMMARIES:
        return False
    start = max(0, at - FIRST_ROWS)
    labels, *columns = (column.to_pylist() for column in data.slice(start, at + 1 - start).columns)
    if 2 * sum(is_number(read_cell(cell)) for cell in labels) > len(labels):
        return True
    usual = [
        cells[-1] in cells[:-1]
        for cells in columns
        if read_cell(cells[-1]) is not None and len(set(cells)) <= max(_MOST_CLOSED_ANSWERS, len(cells) / 10)
    ]
    return 2 * sum(usual) <= len(usual) and not (usual and label in labels[-2:-1])


def _count(row: Row) -> int:
    return sum(map(bool, row))


def _first_wide_row(rows: Sequence[Row]) -> int:
    length = mode(len(row) for row in reversed(rows))
    widest = max(map(_count, rows))
    for at, (row, following) in enumerate(pairwise([*rows, []])):
        is_title = (
            (_count(row) <= _MOST_TITLE_CELLS and _count(row) < 0.6 * widest)
            or (len(row) < length - 1 and _count(row) < widest - 1)
            or (_count(row) < widest and row[0].endswith(":"))
        )
        if not is_title or any(cell in _SURVEYMONKEY_FILLERS for cell in following):
            return at
    return 0


def _is_answers(row: Row, below: Sequence[Row]) -> bool:
    """Names differ from each other and from what stands below them; answers seldom do."""
    seen = set().union(*below)
    recurs = {
        at: cell in seen and any(at < len(other) and other[at] == cell for other in below)
        for at, cell in enumerate(row)
        if cell
    }
    cells = [row[at] for at in recurs]
    numbers = sum(is_number(read_cell(cell)) for cell in cells)
    if len(cells) > 2 and any(cells == [str(first + at) for at in range(len(cells))] for first in (0, 1)):
        return False
    signs = (len(set(cells)) < len(cells), numbers > 0.8 * len(cells), sum(recurs.values()) > 0.6 * len(cells))
    return all(recurs.values()) or sum(signs) >= 2


def _is_second_header(names: Row, row: Row, below: Sequence[Row]) -> bool:
    """Whether a row holds different texts that no respondent gave, above columns of closed answers."""
    if any(cell in _SURVEYMONKEY_FILLERS for cell in row):
        return True
    if _spans_questions(names, row) and names[0] and not row[0] and all(other[0] for other in below):
        # Every respondent has an id, and this row has none.
        return True
    texts = {at: cell for at, cell in enumerate(row) if read_cell(cell) is not None and not is_non_answer(cell)}
    covers = len(texts) >= 0.8 * _count(names) or _spans_questions(names, row)
    if not covers or any(is_number(read_cell(cell)) for cell in row) or 2 * len(set(texts.values())) <= len(texts):
        return False
    answers = {identity(cell) for cell in {cell for other in below for cell in other}}
    if any(identity(cell) in answers for cell in texts.values()) or certain_ranks(tuple(set(texts.values()))):
        return False

    def is_closed(at: int) -> bool:
        column = Counter(other[at] for other in below if at < len(other) and other[at])
        return bool(column) and (2 * len(column) <= column.total() or all(map(is_number, map(read_cell, column))))

    return sum(map(is_closed, texts)) >= 2


def _spans_questions(names: Row, second: Row) -> bool:
    """SurveyMonkey writes a question once, above the first of its parts."""
    return any(
        part in _SURVEYMONKEY_FILLERS or (part and not name and any(names[:at]))
        for at, (name, part) in enumerate(zip(names, second, strict=False))
    )


def _parts(questions: Row, second: Row) -> dict[int, tuple[str, str]]:
    parts, current = {}, ""
    for at, (question, part) in enumerate(zip_longest(questions, second, fillvalue="")):
        current = question or current
        if part and part not in _SURVEYMONKEY_FILLERS:
            parts[at] = (current, part)
    return parts


def _joined(question: str, part: str) -> str:
    return f"{question.rstrip(':')}: {part}" if question and part else question or part


def _condensed(table: Table, parts: dict[int, tuple[str, str]]) -> Table:
    """SurveyMonkey can give each answer a column of its own. Those of which nobody ticked two are one question."""
    data = table.data
    ticks: defaultdict[str, dict[int, tuple[Level, str, Flags]]] = defaultdict(dict)
    for at, (question, part) in parts.items():
        if at >= data.num_columns or len(data.column(at).unique()) > _MOST_SPELLINGS:
            continue
        column = Column(part, data.column(at), Notes())
        if column.holds_dates or not column.counts:
            continue
        value = max(column.counts, key=column.counts.__getitem__)
        label = value if isinstance(value, str) else part.rpartition(" - ")[2]
        if fold(part).endswith(fold(label)) and (isinstance(value, str) or len(column.counts) == 1):
            name = _joined(question, part[: len(part) - len(label)].removesuffix(" - "))
            ticks[name][at] = (value, label, column.rows_with(column.counts))

    columns = {at: (name, data.column(at), Notes()) for at, name in enumerate(data.column_names)}
    for name, members in ticks.items():
        values, labels, ticked = zip(*members.values(), strict=True)
        total = np.sum(ticked, axis=0)
        if len(set(values)) == len(members) > 1 and total.max() == 1:
            chosen = pa.array(np.argmax(ticked, axis=0), mask=total == 0)
            numeric = all(map(is_number, values))
            notes = (
                Notes(labels=dict(zip(values, labels, strict=True)))
                if numeric
                else Notes(listed=tuple(map(fold, labels)))
            )
            columns = {at: column for at, column in columns.items() if at not in members}
            columns[min(members)] = (name, pa.array(map(str, values)).take(chosen), notes)
    names, arrays, all_notes = zip(*(columns[at] for at in sorted(columns)), strict=True)
    return Table(pa.table(list(arrays), names=list(names)), dict(enumerate(all_notes)), table.notices)
