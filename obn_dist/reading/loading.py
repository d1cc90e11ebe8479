"""From a file or a table to a survey."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from obn_dist.arrays import GAP, Codes, Flags
from obn_dist.errors import InputError
from obn_dist.reading.coding import code_items, used_steps
from obn_dist.reading.inventory import Inventory, take_inventory
from obn_dist.reading.notices import column_notices, left_out_notices
from obn_dist.reading.objections import objections, too_few_items
from obn_dist.reading.roles import design_series, group_rows
from obn_dist.settings import DataSettings
from obn_dist.survey.design import build_design, usable_rows
from obn_dist.survey.items import Item
from obn_dist.survey.survey import Survey

_LEAST_ROWS = 3
_GAPPY = "with a gap (--missing drop)"


def load_survey(data: Any, settings: DataSettings, least_items: int = 2) -> Survey:
    """Read a path, or a pandas, polars or Arrow table. A `by` column is no item, and splits nothing."""
    return survey_of(take_inventory(data, settings), least_items)


def load_groups(data: Any, settings: DataSettings) -> dict[str, Survey]:
    """One survey for each value of the `by` column, all with the same items and levels."""
    return groups_of(take_inventory(data, settings))


def survey_of(inventory: Inventory, least_items: int = 2) -> Survey:
    return _code(inventory, least_items).survey(np.ones(inventory.rows, bool))


def groups_of(inventory: Inventory) -> dict[str, Survey]:
    coded, by = _code(inventory), inventory.roles["by"]
    groups = group_rows(by)
    if outside := np.count_nonzero(coded.analysable & ~np.logical_or.reduce(list(groups.values()))):
        notice = f"{_rows(outside)} without a value in {by.name!r} belong to no group."
        coded = replace(coded, notices=(*coded.notices, notice))
    surveys = {}
    for name, rows in groups.items():
        try:
            surveys[name] = coded.survey(rows)
        except InputError as error:
            raise InputError(
                f"In the group {name!r} of {by.name!r}: {error} A codebook can merge the group with another, "
                "or declare it missing."
            ) from None
    return surveys


@dataclass(frozen=True, eq=False)
class _Coded:
    """All rows read, before those to analyse are taken out."""

    items: tuple[Item, ...]
    codes: Codes
    dropped: dict[str, Flags]
    """The rows that are not analysed, under the reason."""
    design: dict[str, pd.Series]
    left_out: dict[str, str]
    notices: tuple[str, ...]

    @property
    def analysable(self) -> Flags:
        return ~np.logical_or.reduce(list(self.dropped.values()))

    def survey(self, rows: Flags) -> Survey:
        analysed = rows & self.analysable
        counts = {reason: np.count_nonzero(dropped & rows) for reason, dropped in self.dropped.items()}
        losses = [f"Dropped {_rows(count)} {reason}." for reason, count in counts.items() if count]
        if (left := np.count_nonzero(analysed)) < _LEAST_ROWS:
            remedy = "Choose fewer items with --columns, or use --missing impute." if counts.get(_GAPPY) else ""
            raise InputError(
                " ".join([*losses, f"With {_rows(left)} there is too little to analyse.", remedy or "Add more rows."])
            )
        codes = self.codes if analysed.all() else np.compress(analysed, self.codes, axis=1)
        for item, highest in zip(self.items, codes.max(axis=1), strict=True):
            if highest == GAP:
                raise InputError(f"Nobody answered {item.name!r}. Leave it out with --columns.")
        design = build_design(codes, analysed, **self.design)
        notices = (*self.notices, *losses, *design.notices)
        return Survey(self.items, codes, design, int(np.count_nonzero(rows)), self.left_out, notices)


def _code(inventory: Inventory, least_items: int = 2) -> _Coded:
    found = objections(inventory)
    if not found and len(inventory.used) < least_items:
        found = [too_few_items(inventory)]
    if found:
        raise InputError("\n".join(found).rstrip())

    codes, answered = code_items(inventory.used)
    dropped = {"without any answer": ~answered}
    design = {role: design_series(reading) for role, reading in inventory.roles.items() if role != "by"}

    def drop(reason: str, rows: Flags) -> None:
        dropped[reason] = rows & ~np.logical_or.reduce(list(dropped.values()))

    if "weights" in design:
        drop("with a weight of zero", ~usable_rows(design["weights"]))
    if (skip := inventory.screened_out) and skip.gate:
        drop(f"{skip.rule}, for whom most items were skipped by design", skip.rows(skip.gate))
    if inventory.settings.missing == "drop":
        drop(_GAPPY, codes.min(axis=0) == GAP)

    items = []
    for reading in inventory.used:
        steps = used_steps(reading)
        items.append(
            Item(
                reading.name,
                levels=tuple(step.code for step in steps),
                labels=tuple(step.label for step in steps),
                text=reading.text,
                group=inventory.groups[reading.column.name],
                ordered=reading.entry.ordered is not False,
            )
        )
    coded = _Coded(
        tuple(items),
        codes,
        dropped,
        design,
        inventory.left_out,
        (*left_out_notices(inventory), *column_notices(inventory)),
    )
    return _without_lost_levels(coded)


def _without_lost_levels(coded: _Coded) -> _Coded:
    """Levels that only dropped rows have, or none at all, are no levels of the analysis."""
    kept = coded.analysable
    if np.count_nonzero(kept) < _LEAST_ROWS:
        return coded
    items, everyone = [], kept.all()
    for item, codes in zip(coded.items, coded.codes, strict=True):
        present = [at for at in range(len(item.levels)) if (codes == at if everyone else (codes == at) & kept).any()]
        if len(present) < 2:
            raise InputError(
                f"{item.name!r} is constant in the {_rows(np.count_nonzero(kept))} that remain. "
                "Leave it out with --columns."
            )
        if len(present) < len(item.levels):
            positions = np.full(len(item.levels) + 1, GAP, np.int8)
            positions[present] = range(len(present))
            codes[:] = positions[codes]
        levels, labels = zip(*((item.levels[at], item.labels[at]) for at in present), strict=True)
        items.append(replace(item, levels=levels, labels=labels))
    return replace(coded, items=tuple(items))


def _rows(count: int | np.integer) -> str:
    return f"{count:,} row{'' if count == 1 else 's'}"
