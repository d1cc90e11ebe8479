"""Tables that are already in memory."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
import pyarrow as pa

from obn_dist.errors import InputError
from obn_dist.reading.limits import check_shape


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
    try:
        return pa.array(cells, from_pandas=True)
    except (pa.ArrowException, TypeError, OverflowError):
        return pa.array([None if pd.isna(cell) is True else str(cell) for cell in cells], pa.string())
