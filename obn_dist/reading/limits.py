"""The largest input that is accepted."""

from obn_dist.errors import InputError

MOST_ROWS = 10_000_000
MOST_COLUMNS = 20_000
MOST_CELLS = 1_000_000_000
MOST_ITEMS = 1_000
MOST_LEVELS = 64
MOST_GROUPS = 200
MOST_BYTES = 2 * 2**30
"""Of a text file or a workbook, unpacked."""


def check_shape(rows: int, columns: int) -> None:
    for count, most, unit in (
        (rows, MOST_ROWS, "rows"),
        (columns, MOST_COLUMNS, "columns"),
        (rows * columns, MOST_CELLS, "cells"),
    ):
        if count > most:
            raise InputError(
                f"The data have too many {unit}: the limit is {most:,}. Save only the rows and columns that you need."
            )


def check_bytes(size: int) -> None:
    if size > MOST_BYTES:
        raise InputError(
            f"Unpacked, the file is larger than the limit of {MOST_BYTES / 2**30:g} GiB. "
            "Save only the columns that you need, or save it as Parquet."
        )
