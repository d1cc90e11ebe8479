"""R's files: one data frame in .rds, or a workspace in .rda and .RData, with factors and haven's labels."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from obn_dist.errors import InputError
from obn_dist.reading.lexicon import plain
from obn_dist.reading.readers.formats import Source
from obn_dist.reading.readers.isolation import isolated
from obn_dist.reading.readers.native import choose_sheet
from obn_dist.reading.readers.packed import unpacked_bytes
from obn_dist.reading.table import Notes, Table, check_shape, column_notes
from obn_dist.survey.cells import identity, is_number, read_cell

if TYPE_CHECKING:
    from rdata.parser import RObject

_DATES = {"Date", "POSIXct", "POSIXlt", "hms"}
_LATIN_1, _UTF_8 = 4, 8
"""The flags with which R marks a text's encoding."""


def read_r(source: Source) -> Table:
    # A damaged length can make the parser ask for any amount of memory.
    return isolated(_read, source.path, source.encoding, source.sheet)


def _read(path: Path, encoding: str | None, wanted: str | None) -> Table:
    """Walks the parsed file, since the library's own conversion drops labels and trips over a workspace's models."""
    from rdata.parser import parse_data

    parsed = parse_data(unpacked_bytes(path))
    reader = _Reader(encoding or parsed.extra.encoding or "utf-8")
    try:
        objects = dict(reader.pairs(parsed.object)) or reader.members(parsed.object) or {path.stem: parsed.object}
        tables = {name: columns for name, one in objects.items() if (columns := reader.columns(one))}
    except UnicodeError as error:
        raise InputError(
            f"The text in {path} cannot be decoded ({error}). Name its encoding, as in --encoding windows-1252."
        ) from None
    if not tables:
        raise InputError(f"{path} holds no data frame. In R, save one with saveRDS(my_data, 'survey.rds').")
    sizes = {name: sum(len(array) for _, array, _ in columns) for name, columns in tables.items()}
    chosen, notices = choose_sheet(path, sizes, wanted, "data frame")
    names, arrays, notes = zip(*tables[chosen], strict=True)
    data = pa.table(list(arrays), names=list(names))
    data.validate(full=True)
    return Table(data, dict(enumerate(notes)), notices)


class _Reader:
    def __init__(self, encoding: str) -> None:
        self.encoding = encoding

    def text(self, char: "RObject") -> str | None:
        encoding = "utf-8" if char.info.gp & _UTF_8 else "cp1252" if char.info.gp & _LATIN_1 else self.encoding
        return None if char.value is None else char.value.decode(encoding)

    def pairs(self, node: "RObject | None") -> Iterator[tuple[str, "RObject"]]:
        """A linked list of named objects, such as a workspace or an object's attributes."""
        while node is not None and node.info.type.name == "LIST" and node.tag is not None:
            yield self.text((node.tag.referenced_object or node.tag).value) or "", node.value[0]
            node = node.value[1]

    def values(self, vector: "RObject | None") -> list[Any]:
        if vector is None or vector.info.type.name not in ("STR", "INT", "REAL", "LGL"):
            return []
        return list(map(self.text, vector.value)) if vector.info.type.name == "STR" else vector.value.tolist()

    def attribute(self, owner: "RObject | None", name: str) -> "RObject | None":
        return dict(self.pairs(owner.attributes)).get(name) if owner else None

    def about(self, owner: "RObject | None", name: str) -> list[Any]:
        return self.values(self.attribute(owner, name))

    def members(self, node: "RObject") -> dict[str, "RObject"]:
        """The parts of a plain list, which may be data frames."""
        if node.info.type.name != "VEC" or self.about(node, "class"):
            return {}
        names = self.about(node, "names") or [str(at + 1) for at in range(len(node.value))]
        return dict(zip(names, node.value, strict=True))

    def columns(self, node: "RObject") -> list[tuple[str, pa.Array, Notes]]:
        """Those of a data frame or a matrix, and none of anything else."""
        if "data.frame" in self.about(node, "class"):
            # foreign's read.spss keeps the questions with the frame.
            questions = self.attribute(node, "variable.labels")
            asked = dict(zip(self.about(questions, "names"), self.values(questions), strict=False))
            named = zip(self.about(node, "names"), node.value, strict=True)
            flat = [(name, one) for name, one in named if one.info.type.name in ("STR", "INT", "REAL", "LGL")]
            flat = [(name, one) for name, one in flat if self.about(one, "dim")[1:] in ([], [1])]
            return [(name or "", *self.column(one, asked.get(name))) for name, one in flat]
        shape, headings = self.about(node, "dim"), self.attribute(node, "dimnames")
        if len(shape) != 2 or node.info.type.name not in ("STR", "INT", "REAL", "LGL"):
            return []
        check_shape(*shape)
        names = (self.values(headings.value[1]) if headings else []) or [f"V{at + 1}" for at in range(shape[1])]
        cells = self.array(node)
        return [(name or "", cells[at * shape[0] : (at + 1) * shape[0]], Notes()) for at, name in enumerate(names)]

    def array(self, vector: "RObject") -> pa.Array:
        if vector.info.type.name == "STR":
            return pa.array(self.values(vector), pa.string())
        cells = np.ma.getdata(vector.value)
        gaps = np.isnan(cells) if cells.dtype.kind == "f" else np.ma.getmaskarray(vector.value)
        return pa.array(cells, mask=gaps)

    def column(self, vector: "RObject", question: str | None) -> tuple[pa.Array, Notes]:
        array, classes = self.array(vector), self.about(vector, "class")
        labels = self.attribute(vector, "labels") or self.attribute(vector, "value.labels")
        named = zip(self.values(labels), self.about(labels, "names"), strict=False)
        missing = [(code, code) for code in self.about(vector, "na_values")]
        if bounds := self.about(vector, "na_range"):
            missing.append((bounds[0], bounds[-1]))
        question = str(next(iter(self.about(vector, "label")), None) or question or "")
        notes = column_notes(question, {code: label or "" for code, label in named}, missing)
        if "factor" not in classes:
            return array, replace(notes, is_date=not _DATES.isdisjoint(classes))
        levels = [level or "" for level in self.about(vector, "levels")]
        indices = pa.array(array.fill_null(1).to_numpy() - 1, mask=array.is_null().to_numpy(zero_copy_only=False))
        array = pa.DictionaryArray.from_arrays(indices, pa.array(levels, pa.string()), ordered="ordered" in classes)
        if "ordered" not in classes and _was_arranged(levels, indices.drop_null().unique().to_pylist()):
            notes = replace(notes, listed=tuple(key for key in map(identity, levels) if key is not None))
        return array, notes


def _was_arranged(levels: list[str], by_appearance: list[int]) -> bool:
    """Whether a person chose a factor's order. R's own is the alphabet's, or with forcats that of the rows."""
    alphabets = (str, str.casefold, plain, lambda level: plain(level).replace(" ", ""))
    numeric = all(is_number(read_cell(level)) for level in levels)
    automatic = by_appearance == sorted(by_appearance) or any(levels == sorted(levels, key=key) for key in alphabets)
    return not (numeric or automatic)
