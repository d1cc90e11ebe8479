"""Excel and OpenDocument workbooks."""

import re
import zipfile
from pathlib import Path
from typing import IO

import pyarrow as pa

from obn_dist.errors import InputError
from obn_dist.reading.readers.formats import Source
from obn_dist.reading.readers.header import FIRST_ROWS, answers_table, find_header
from obn_dist.reading.readers.isolation import isolated
from obn_dist.reading.readers.native import workbook_rows
from obn_dist.reading.table import Table, check_bytes, check_shape, to_array
from obn_dist.survey.cells import read_cell

_DIMENSION = re.compile(rb'<dimension ref="[A-Z]+\d+:([A-Z]+)(\d+)"')
_FILLED_CELL = re.compile(rb'<c r="([A-Z]+)(\d+)"[^>/]*><[fvi]')
_BLOCK = 2**22
_MOST_SPARSE_CELLS = 50_000_000


def read_workbook(source: Source) -> Table:
    if source.path.suffix.lower() != ".xls":
        _check_size(source.path)
    rows, notices = isolated(workbook_rows, source.path, source.sheet)
    first_rows = [[_as_text(cell) for cell in row] for row in rows[:FIRST_ROWS]]
    header = find_header(first_rows, str(source.path))
    answers = rows[header.rows :]
    columns = [
        to_array([None if (cell := row[at]) == "" else cell for row in answers]) for at in range(len(header.names))
    ]
    return answers_table(pa.table(columns, names=header.names), header, notices)


def _as_text(cell: object) -> str:
    return str(read_cell(cell) if isinstance(cell, float) else cell)


def _check_size(path: Path) -> None:
    """The library holds a sheet as a full rectangle, which one far-off cell can make enormous."""
    with zipfile.ZipFile(path) as archive:
        check_bytes(sum(member.file_size for member in archive.infolist()))
        for member in archive.infolist():
            with archive.open(member) as sheet:
                corner = _DIMENSION.search(sheet.read(4096))
                rows, columns = (int(corner[2]), _column_number(corner[1])) if corner else (0, 0)
                if rows * columns > member.file_size:
                    # The stated corner also covers cells that are merely formatted, which the library skips.
                    sheet.seek(0)
                    rows, columns = _filled_extent(sheet)
            check_shape(rows, columns)
            if rows * columns > max(member.file_size, _MOST_SPARSE_CELLS):
                raise InputError(
                    f"{path} has stray cells as far as row {rows:,} and column {columns:,}. "
                    "Delete them, or copy the answers to a new workbook."
                )


def _filled_extent(sheet: IO[bytes]) -> tuple[int, int]:
    rows, columns, overlap = 0, 0, b""
    while block := sheet.read(_BLOCK):
        if cells := _FILLED_CELL.findall(overlap + block):
            rows = max(rows, int(cells[-1][1]))
            columns = max(columns, *map(_column_number, {letters for letters, _ in cells}))
        overlap = block[-200:]
    return rows, columns


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))
