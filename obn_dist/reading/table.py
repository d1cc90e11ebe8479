"""The content of a file or frame, whatever its format, and the largest that is accepted."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
import pyarrow as pa

from obn_dist.errors import InputError
from obn_dist.survey.cells import Level, read_cell, tidy

MOST_ROWS = 10_000_000
MOST_COLUMNS = 20_000
MOST_CELLS = 1_000_000_000
MOST_ITEMS = 1_000
MOST_LEVELS = 64
MOST_GROUPS = 200
MOST_BYTES = 2 * 2**30
"""Of a text file or a workbook, unpacked."""
READ_AS_WESTERN = "The file was read as Windows-1252. If names or labels look wrong, name its encoding with --encoding."


@dataclass(frozen=True)
class Notes:
    """What a file declares about one column."""

    text: str = ""
    labels: dict[Level, str] = field(default_factory=dict)
    missing: tuple[tuple[Level, Level], ...] = ()
    """Ranges of missing codes, both ends included."""
    listed: tuple[Level, ...] = ()
    """The answers in the file's own order, where it has one that it does not call a ranking."""
    is_date: bool = False

    def declares_missing(self, value: Level) -> bool:
        return any(
            value == low or (not isinstance(value, str) and not isinstance(low, str) and low <= value <= float(high))
            for low, high in self.missing
        )


@dataclass(frozen=True, eq=False)
class Table:
    data: pa.Table
    notes: dict[int, Notes] = field(default_factory=dict)
    """By column position, since a file's names may repeat."""
    notices: tuple[str, ...] = ()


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


def to_arrow(data: Any) -> pa.Table:
    """A pandas, polars or Arrow table, without pandas's index. Ordered categories keep their order."""
    if isinstance(data, pd.DataFrame):
        check_shape(*data.shape)
        columns = [to_array(column) for _, column in data.items()]
        return pa.table(columns, names=[str(name) for name in data.columns])
    if hasattr(data, "__arrow_c_stream__") and len(getattr(data, "shape", (0, 0))) == 2:
        return pa.table(data)
    raise InputError(
        f"The data must be a file's path or a pandas, polars or Arrow table, not {type(data).__name__}. "
        "Wrap it in pandas.DataFrame."
    )


def to_array(cells: "pd.Series | Sequence[Any]") -> pa.Array:
    """Arrow has no mixed columns, so numbers among text become text, to be read as numbers again later."""
    categorical = isinstance(cells, pd.Series) and isinstance(cells.dtype, pd.CategoricalDtype)
    if isinstance(cells, pd.Series) and categorical and not pd.api.types.is_numeric_dtype(cells.cat.categories):
        codes = cells.cat.codes.to_numpy()
        categories = pa.array([str(category) for category in cells.cat.categories], pa.string())
        return pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), categories, ordered=cells.cat.ordered)
    with suppress(pa.ArrowException, TypeError, OverflowError):
        array = pa.array(cells, from_pandas=True)
        # After one date, Arrow takes numbers for dates too.
        may_be_mixed = pa.types.is_temporal(array.type) and getattr(cells, "dtype", "object") == "object"
        if not (may_be_mixed and any(isinstance(cell, int | float) and cell == cell for cell in cells)):
            return array
    return pa.array([None if pd.isna(cell) is True else str(cell) for cell in cells], pa.string())


def column_notes(question: str | None, labels: dict[Any, str], missing: Iterable[tuple[Any, Any]]) -> Notes:
    """From what a statistics program stores, with its codes read like cells."""

    def bound(value: Any) -> Any:
        return value if (read := read_cell(value)) is None or not isinstance(value, str) else read

    tidied = {read_cell(code): tidy(label) for code, label in labels.items()}
    return Notes(
        text=tidy(question or ""),
        labels={code: label for code, label in tidied.items() if code is not None and label},
        missing=tuple((bound(low), bound(high)) for low, high in missing),
    )
