"""Rows put to a finished analysis: read with its settings, and coded by its items' levels."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from obn_dist.arrays import GAP, Codes
from obn_dist.codebook import Codebook
from obn_dist.errors import InputError, suggest
from obn_dist.reading.batteries import find_batteries
from obn_dist.reading.column import split_columns
from obn_dist.reading.loading import column_declarations
from obn_dist.reading.names import matching, names_id, unknown_column
from obn_dist.reading.off_scale import customary_codes
from obn_dist.reading.ordering import order_scales
from obn_dist.reading.readers.formats import read_table
from obn_dist.reading.respondents import blank_false_rows
from obn_dist.reading.scale import IN_OPTION, Scale, read_scale
from obn_dist.reading.table import Table
from obn_dist.settings import DataSettings
from obn_dist.survey.items import Item, Level


@dataclass(frozen=True, eq=False)
class NewRows:
    table: Table
    codes: Codes
    """Items by all the table's rows."""
    strays: dict[Item, list[Level]]
    """Values that are neither a level nor missing. `codes` has gaps for them."""

    def cells(self, wanted: Sequence[str] | None) -> pd.DataFrame:
        """The columns with these names or globs, as they were read. None stands for the ids."""
        names = self.table.data.column_names
        wanted = list(filter(names_id, names)) if wanted is None else wanted
        for name in wanted:
            if not matching(name, names):
                raise unknown_column(name, names, "--keep")
        found = dict.fromkeys(names.index(own) for name in wanted for own in matching(name, names))
        return self.table.data.select(list(found)).to_pandas(types_mapper=pd.ArrowDtype, ignore_metadata=True)


def read_new_rows(data: Any, items: Sequence[Item], settings: DataSettings) -> NewRows:
    """`data` is a path or a table. It may have a single row, and needs no columns but the items'."""
    codebook = settings.codebook or Codebook()
    table, _ = blank_false_rows(read_table(data, settings.encoding, codebook.sheet))
    columns = split_columns(table)
    # An unused column may be absent. The items have their labels already, which a few rows might not match.
    lenient = {key: own.model_copy(update={"use": False, "labels": None}) for key, own in codebook.columns.items()}
    declarations = column_declarations(Codebook(columns=lenient), columns)
    headings = {own.name or heading: heading for heading, own in declarations.items()}
    scales = []
    for item in items:
        heading = headings.get(item.name)
        if heading is None or table.data.column_names.count(heading) > 1:
            raise InputError(
                f"The new rows have {table.data.column_names.count(heading)} columns named {item.name!r}."
                f"{'' if heading else suggest(item.name, set(headings) - {own.name for own in items})} "
                "Give one, left blank if it was not asked."
            )
        declared = declarations[heading].model_copy(update={"continuous": item.continuous})
        scales.append(read_scale(columns[heading], declared, settings.missing_codes))
    order_scales([scale for scale in scales if not scale.unfit], find_batteries(scales))

    codes, strays = np.empty((len(items), table.data.num_rows), np.int8), {}
    for row, item, scale in zip(codes, items, scales, strict=True):
        row[:], unknown = _codes(item, scale, isinstance(data, str | os.PathLike))
        if unknown:
            strays[item] = unknown
    # Where every item is a tick box, ticking none is an answer too.
    answered = (codes.max(axis=0) != GAP) | all(scale.declaration.blank is not None for scale in scales)
    for row, item, scale in zip(codes, items, scales, strict=True):
        if (blank := scale.declaration.blank) is not None:
            step = next(filter(scale.takes_blanks, scale.steps), scale.step(blank))
            row[scale.column.rows_with({None}) & answered] = _position(item, step.code)
    return NewRows(table, codes, strays)


def _position(item: Item, *names: Level) -> int:
    for name in names:
        with suppress(InputError):
            return item.position(name)
    return GAP


def _grid_codes(item: Item, scale: Scale) -> tuple[Codes, list[Level]]:
    """Each number at the nearest value of the item's grid. A few rows show no range, so the grid's counts too."""
    levels = np.array(item.levels, float)
    struck = (value for value, why in scale.missing.items() if why == IN_OPTION and not isinstance(value, str))
    numbers = [*scale.numbers, *(value for value in struck if levels[0] <= value <= levels[-1])]
    suspects = customary_codes([*numbers, *levels.tolist()]) if scale.declaration.missing is None else []
    nearest = np.searchsorted((levels[1:] + levels[:-1]) / 2, numbers).tolist()
    positions: dict[Level | None, int] = {
        value: at for value, at in zip(numbers, nearest, strict=True) if value not in suspects
    }
    strays = [value for value in scale.answers if value not in positions]
    return scale.column.recode(lambda value: positions.get(value, GAP)), strays


def _codes(item: Item, scale: Scale, from_file: bool) -> tuple[Codes, list[Level]]:
    """The column's codes, and its strays."""
    if item.continuous:
        return _grid_codes(item, scale)
    column, counts = scale.column, scale.column.counts
    positions: dict[Level | None, int] = {value: _position(item, value, column.label(value)) for value in counts}
    # A table may hold a cut column as the numbers of its bins, as `sample` gives it. A file holds the measurements.
    if scale.declaration.cut is not None and (from_file or GAP in positions.values()):
        positions = {value: at for value, at in positions.items() if isinstance(value, str)}
        positions |= {value: _position(item, step.code) for step in scale.steps for value in step.values}
        positions |= {value: GAP for value in scale.unplaced if not isinstance(value, str)}
    elif scale.declaration.levels is not None:
        positions |= {value: _position(item, step.code) for step in scale.steps for value in step.values}
    strays = [value for value in counts if positions.get(value, GAP) == GAP and value not in scale.missing]
    if 2 * sum(counts[value] for value in strays) > sum(counts.values()):
        item.position(strays[0])  # Raises, with the levels that there are.
    return column.recode(lambda value: positions.get(value, GAP)), strays
