"""Excel and OpenDocument workbooks."""

import re
import zipfile
from pathlib import Path

import pyarrow as pa
from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum

from obn_dist.errors import InputError
from obn_dist.reading.readers.formats import Source
from obn_dist.reading.readers.header import FIRST_ROWS, answers_table, find_header
from obn_dist.reading.table import Table, check_bytes, check_shape, to_array
from obn_dist.survey.cells import read_cell

_DIMENSION = re.compile(rb'<dimension ref="[A-Z]+\d+:([A-Z]+)(\d+)"')


def read_workbook(source: Source) -> Table:
    if source.path.suffix.lower() != ".xls":
        _check_size(source.path)
    with CalamineWorkbook.from_path(source.path) as book:
        sheet, notices = _choose_sheet(book, source)
        rows = sheet.to_python(skip_empty_area=False)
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
        for name in archive.namelist():
            with archive.open(name) as member:
                corner = _DIMENSION.search(member.read(4096))
            if corner:
                columns = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(corner[1])))
                check_shape(int(corner[2]), columns)


def _choose_sheet(book: CalamineWorkbook, source: Source) -> tuple[CalamineSheet, tuple[str, ...]]:
    names = [sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if source.sheet is not None and source.sheet not in names:
        raise InputError(f"{source.path} has no sheet {source.sheet!r}. In the codebook, name one of {names}.")
    wanted = names if source.sheet is None else [source.sheet]
    sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in wanted}
    sizes = {name: sheet.height * sheet.width for name, sheet in sheets.items()}
    # A cover sheet or a list of variables may come before the data.
    chosen = next(name for name, size in sizes.items() if 2 * size >= max(sizes.values()))
    others = [name for name, size in sizes.items() if size and name != chosen]
    notice = f'The sheet {chosen!r} was read, not {others}. To read another, put sheet = "..." atop a codebook.'
    return sheets[chosen], (notice,) if others else ()
