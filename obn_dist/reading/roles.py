"""The columns that describe the sample: weights, strata, clusters and groups."""

import pandas as pd

from obn_dist.arrays import Flags
from obn_dist.errors import InputError
from obn_dist.reading.limits import MOST_GROUPS
from obn_dist.reading.reading import Reading


def design_series(reading: Reading) -> pd.Series:
    """Only empty cells and the codes declared missing for this very column are gaps."""
    column, own = reading.column, reading.entry.missing or ()
    cells = pd.Series(column.cells(), name=column.name)
    if not (own or column.notes.missing):
        return cells
    return cells.mask(
        cells.isin([value for value in column.tally if value in own or column.notes.declares_missing(value)])
    )


def group_rows(reading: Reading) -> dict[str, Flags]:
    """The rows of each group, under its label. A codebook may merge groups, or cut a number into them."""
    column = reading.column
    if not reading.declared and column.distinct > MOST_GROUPS:
        raise InputError(
            f"--by {column.name!r} would make {column.distinct:,} groups, and the limit is {MOST_GROUPS}. "
            "Name another column, or cut this one in a codebook."
        )
    steps = reading.steps or [
        reading.step(value)
        for value in sorted(
            column.tally if column.holds_dates else reading.answers, key=lambda value: (isinstance(value, str), value)
        )
    ]
    labels = [step.label for step in steps]
    groups = {}
    for step in steps:
        name = step.label if labels.count(step.label) == 1 else f"{step.label} ({step.code})"
        groups[name] = column.rows_with(set(step.values))
    if groups and all(len(name) == 2 and name.isalpha() and name.isupper() for name in groups):
        # Among EU and AS, or DE and ZA, it is North America or Namibia.
        groups["NA"] = column.spelled("NA")
    groups = {name: rows for name, rows in groups.items() if rows.any()}
    if len(groups) < 2:
        raise InputError(f"--by {column.name!r} does not split the rows into groups. Name another column.")
    return groups
