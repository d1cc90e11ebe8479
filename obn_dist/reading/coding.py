"""From settled columns to items and level codes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from obn_dist.arrays import GAP, Codes, Flags
from obn_dist.reading.ordering import is_blank_level
from obn_dist.reading.reading import Reading, Step


def used_steps(reading: Reading) -> list[Step]:
    return [step for step in reading.steps if reading.count(step) or is_blank_level(reading, step.values)]


def code_rows(reading: Reading, rows: Any = slice(None)) -> NDArray[np.int8]:
    """Positions in `used_steps`. Empty cells are gaps, whatever the codebook says of them."""
    positions = {value: at for at, step in enumerate(used_steps(reading)) for value in step.values}
    return reading.column.recode(lambda value: GAP if value is None else positions.get(value, GAP), rows)


def code_items(readings: Sequence[Reading]) -> tuple[Codes, Flags]:
    """The codes of all rows, and which rows hold any answer."""
    codes = np.empty((len(readings), len(readings[0].column)), np.int8)
    for row, reading in zip(codes, readings, strict=True):
        row[:] = code_rows(reading)
    # Where every item is a tick box, ticking none is an answer too.
    only_boxes = all(reading.entry.blank is not None for reading in readings)
    answered = (codes.max(axis=0) != GAP) | only_boxes
    for row, reading in zip(codes, readings, strict=True):
        for at, step in enumerate(used_steps(reading)):
            if is_blank_level(reading, step.values):
                row[reading.column.rows_with({None}) & answered] = at
    return codes, answered
