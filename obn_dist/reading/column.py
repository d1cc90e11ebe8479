"""One column as its distinct values, so that every later step is independent of the number of rows."""

from collections import Counter
from collections.abc import Callable, Container, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from obn_dist.arrays import Flags
from obn_dist.reading.table import Notes, Table
from obn_dist.survey.cells import BLANKS, Level, fold, identity, is_number, read_cells, tidy

_FEW = 32
"""Up to this many values, one comparison per value counts faster than a histogram."""
_ROWS_WORTH_THREADS = 50_000


class Column:
    def __init__(self, name: str, array: pa.ChunkedArray, notes: Notes) -> None:
        self.name, self.notes = name, notes
        self.order = notes.listed
        """The answers' identities in the file's own order, if it has one."""
        self.is_ranked = False
        """Whether the file declares that order a ranking."""
        self.spared: set[str] = set()
        """Spellings of an empty cell, such as NA, that are answers here."""
        if pa.types.is_dictionary(array.type):
            array = array.unify_dictionaries().combine_chunks()
            if array.type.ordered:
                self.is_ranked = True
                self.order = tuple(v for v in map(identity, array.dictionary.to_pylist()) if v is not None)
            self._distinct = pa.concat_arrays([array.dictionary, pa.nulls(1, array.dictionary.type)])
            index = array.indices.cast(pa.int32()).fill_null(len(array.dictionary)).to_numpy()
        else:
            self._distinct, index = _small_integers(array) or _hashed(array)
        self._index = index.astype(np.uint8, copy=False) if len(self._distinct) <= 256 else index
        if len(self._distinct) <= _FEW:
            self._sizes = np.array([np.count_nonzero(self._index == at) for at in range(len(self._distinct))])
        else:
            self._sizes = np.bincount(self._index, minlength=len(self._distinct))

    def __len__(self) -> int:
        return len(self._index)

    @property
    def distinct(self) -> int:
        """Counts spellings, and costs nothing even for a million of them."""
        return int(np.count_nonzero(self._sizes))

    @property
    def holds_dates(self) -> bool:
        return self.notes.is_date or pa.types.is_temporal(self._distinct.type)

    def examples(self, count: int) -> list[Level]:
        return [value for value in read_cells(self._distinct[:count].to_pylist()) if value is not None]

    @cached_property
    def _values(self) -> list[Level | None]:
        """What each distinct cell means. Texts that differ only in capitals take the commonest spelling."""
        cells = self._distinct.to_pylist()
        values = read_cells(cells)
        if self.spared:
            values = [
                str(cell).strip() if str(cell).strip() in self.spared else value
                for cell, value in zip(cells, values, strict=True)
            ]
        spellings: Counter[str] = Counter()
        for value, count in zip(values, self._sizes.tolist(), strict=True):
            if isinstance(value, str):
                spellings[value] += count
        usual = {fold(text): text for text in sorted(spellings, key=lambda text: (spellings[text], text))}
        return [usual[fold(value)] if isinstance(value, str) else value for value in values]

    @cached_property
    def counts(self) -> dict[Level, int]:
        """How often each value occurs, without the empty cells."""
        counts: dict[Level, int] = {}
        for value, count in zip(self._values, self._sizes.tolist(), strict=True):
            if value is not None and count:
                counts[value] = counts.get(value, 0) + count
        return counts

    def label(self, value: Level) -> str:
        return self.notes.labels.get(value, str(value))

    def is_named(self, value: Level, names: set[Level | None]) -> bool:
        """Whether the identity of a value's code or label is among `names`."""
        return identity(value) in names or identity(self.label(value)) in names

    def recode(self, code_of: Callable[[Level | None], int], rows: Any = slice(None)) -> NDArray[np.int8]:
        codes = np.array(
            [code_of(value) if count else 0 for value, count in zip(self._values, self._sizes.tolist(), strict=True)],
            np.int8,
        )
        index = self._index[rows]
        if index.dtype != np.uint8:
            return codes[index]
        # Three times as fast as indexing, which first widens every position to 64 bits.
        return np.frombuffer(index.tobytes().translate(codes.tobytes().ljust(256)), np.int8)

    def rows_with(self, values: Container[Level | None], rows: Any = slice(None)) -> Flags:
        """None stands for an empty cell."""
        return self.recode(values.__contains__, rows).view(np.bool_)

    def cells(self) -> NDArray[Any]:
        """Every row's value: floats if the file stores numbers, and otherwise objects."""
        if self.holds_numbers:
            return self._distinct.cast(pa.float64()).to_numpy(zero_copy_only=False)[self._index]
        return np.array(self._values, dtype=object)[self._index]

    def measurements(self, rows: Any = slice(None)) -> NDArray[np.float64]:
        """NaN where a row holds no number."""
        present, index = np.unique(self._index[rows], return_inverse=True)
        cells = self._distinct.take(present)
        if self.holds_numbers:
            return cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)[index]
        return np.array([value if is_number(value) else np.nan for value in read_cells(cells.to_pylist())], float)[
            index
        ]

    def keys(self) -> NDArray[np.int64]:
        """Equal for rows with the same cell, and -1 for an empty one."""
        blank = self._distinct.is_null(nan_is_null=True)
        if pa.types.is_string(self._distinct.type) or pa.types.is_large_string(self._distinct.type):
            blank = pc.or_(blank, pc.is_in(self._distinct, pa.array(BLANKS, self._distinct.type)))
        return np.where(blank.to_numpy(zero_copy_only=False), -1, np.arange(len(blank)))[self._index]

    def spelled(self, text: str) -> Flags:
        """The rows that hold exactly this text."""
        return np.array([cell == text for cell in self._distinct.to_pylist()])[self._index]

    @cached_property
    def holds_numbers(self) -> bool:
        """Ids of more than 15 digits do not count, since floats would merge them."""
        if pa.types.is_integer(self._distinct.type):
            return (pc.max(self._distinct).as_py() or 0) < 2**53
        return pa.types.is_floating(self._distinct.type)


def _small_integers(array: pa.ChunkedArray) -> tuple[pa.Array, NDArray[Any]] | None:
    """Codes from -128 to 127 are their own index, which saves hashing them."""
    if not pa.types.is_integer(array.type) or array.null_count == len(array):
        return None
    try:
        small = array.cast(pa.int8()).combine_chunks()
    except pa.ArrowInvalid:
        return None
    numbers = np.frombuffer(small.buffers()[1], np.int8, len(small), small.offset)
    if not small.null_count:
        low, high = int(numbers.min()), int(numbers.max())
        return pa.array(range(low, high + 1)), (numbers - np.int8(low)).view(np.uint8)
    valid = np.unpackbits(np.frombuffer(small.buffers()[0], np.uint8), bitorder="little")
    valid = valid[small.offset : small.offset + len(small)]
    zeroed = numbers * valid.view(np.int8)
    low, high = int(zeroed.min()), int(zeroed.max())
    if high - low == 255:
        return None
    return pa.array([None, *range(low, high + 1)]), ((zeroed - np.int8(low)).view(np.uint8) + 1) * valid


def _hashed(array: pa.ChunkedArray) -> tuple[pa.Array, NDArray[Any]]:
    if pa.types.is_float16(array.type):
        array = array.cast(pa.float32())
    elif pa.types.is_null(array.type):
        array = array.cast(pa.string())
    elif pa.types.is_nested(array.type) or isinstance(array.type, pa.BaseExtensionType):
        array = pa.chunked_array([[None if cell is None else str(cell) for cell in array.to_pylist()]], pa.string())
    encoded = pc.dictionary_encode(array, null_encoding="encode").combine_chunks()
    return encoded.dictionary, encoded.indices.to_numpy()


def split_columns(table: Table) -> dict[str, Column]:
    """Each column under a name of its own. One with neither a name nor content is no column."""
    notes = [table.notes.get(at, Notes()) for at in range(table.data.num_columns)]
    arguments = (_unique(table.data.column_names), table.data.columns, notes)
    if table.data.num_rows < _ROWS_WORTH_THREADS:
        columns = list(map(Column, *arguments))
    else:
        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            columns = list(pool.map(Column, *arguments))
    return {
        column.name: column
        for column, heading in zip(columns, table.data.column_names, strict=True)
        if tidy(heading) or column.holds_dates or column.examples(10)
    }


def _unique(headings: list[str]) -> Iterator[str]:
    taken, seen = set(headings), Counter[str]()
    for position, heading in enumerate(headings, start=1):
        name = base = heading if tidy(heading) else f"column {position}"
        seen[base] += 1
        if seen[base] > 1:
            while (name := f"{base} ({seen[base]})") in taken:
                seen[base] += 1
        taken.add(name)
        yield name
