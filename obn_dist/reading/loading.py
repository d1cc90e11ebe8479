"""The stages in turn, with the options and the codebook matched to the file's columns."""

from typing import Any

from obn_dist.codebook import Codebook, Declaration
from obn_dist.errors import InputError
from obn_dist.reading.batteries import find_batteries
from obn_dist.reading.coding import groups_of, survey_of
from obn_dist.reading.column import Column, split_columns
from obn_dist.reading.covariates import declare_kinds, settle_order
from obn_dist.reading.names import matching, unknown_column
from obn_dist.reading.non_items import find_bookkeeping
from obn_dist.reading.ordering import order_scales
from obn_dist.reading.readers.formats import read_table
from obn_dist.reading.respondents import blank_false_rows, refuse_correlations
from obn_dist.reading.roles import Inventory, assign_roles
from obn_dist.reading.scale import read_scale
from obn_dist.reading.table import READ_AS_WESTERN
from obn_dist.settings import DataSettings
from obn_dist.survey.survey import Survey

_ROLES = ("weights", "strata", "clusters", "by")


def load_survey(data: Any, settings: DataSettings, least_items: int = 2) -> Survey:
    """Read a path, or a pandas, polars or Arrow table. A `by` column is no item, and splits nothing."""
    return survey_of(take_inventory(data, settings), least_items)


def load_groups(data: Any, settings: DataSettings) -> dict[str, Survey]:
    """One survey for each value of the `by` column, all with the same items and levels."""
    return groups_of(take_inventory(data, settings))


def take_inventory(data: Any, settings: DataSettings) -> Inventory:
    codebook = settings.codebook or Codebook()
    table, false_rows = blank_false_rows(read_table(data, settings.encoding, codebook.sheet))
    columns = split_columns(table)
    if not columns:
        raise InputError("The data are empty. They need a header and one row per respondent.")
    refuse_correlations(columns, table.data.num_rows)
    declarations = column_declarations(codebook, columns)
    if READ_AS_WESTERN in table.notices:
        _refuse_other_alphabets(settings.missing_codes, declarations)
    roles = {role: _one_column(role, wanted, columns) for role in _ROLES if (wanted := getattr(settings, role))}

    declarations |= {name: declarations[name].model_copy(update={"continuous": None}) for name in roles.values()}
    scales = {
        name: read_scale(column, declarations[name], () if name in roles.values() else settings.missing_codes)
        for name, column in columns.items()
    }
    declare_kinds(scales, settings, roles.values())
    free = [scale for name, scale in scales.items() if name not in roles.values()]
    # The names of timing columns would mislead the search for sets of questions.
    plain = [scale for scale in free if not (scale.covariate or scale.continuous)]
    records = list(find_bookkeeping([scale for scale in plain if not scale.unfit]))
    batteries = find_batteries([scale for scale in plain if scale not in records])
    grouping = [scale for name, scale in scales.items() if name == roles.get("by") and scale.declared]
    order_scales([scale for scale in (*free, *grouping) if not scale.unfit], batteries)
    settle_order([scale for scale in free if scale.covariate], asked=True)

    inventory = Inventory(
        settings, scales, {role: scales[name] for role, name in roles.items()}, table.notices, false_rows
    )
    assign_roles(inventory, [*batteries, records])
    return inventory


def column_declarations(codebook: Codebook, columns: dict[str, Column]) -> dict[str, Declaration]:
    declarations: dict[str, dict[str, Any]] = {name: {} for name in columns}
    claims = [(wanted, own, wanted == key) for key, own in codebook.columns.items() for wanted in (key, *own.also)]
    for wanted, declaration, _ in sorted(claims, key=lambda claim: (claim[0] in columns, claim[2])):
        names = matching(wanted, columns)
        if not names and declaration.use is not False:
            raise unknown_column(wanted, columns, "The codebook")
        for name in names:
            if declaration.levels is not None or declaration.cut is not None or declaration.continuous:
                declarations[name] |= dict.fromkeys(("levels", "cut", "continuous", "labels", "confirmed"))
            declarations[name] |= declaration.model_dump(exclude_defaults=True, exclude={"also"})
    return {name: Declaration(**declared) for name, declared in declarations.items()}


def _refuse_other_alphabets(missing_codes: tuple[str, ...], declarations: dict[str, Declaration]) -> None:
    """A label that Windows-1252 cannot spell would match no cell, and its garbled twin would stay a level."""
    declared = (label for own in declarations.values() for label in (*(own.missing or ()), own.blank))
    for label in (*missing_codes, *declared):
        if isinstance(label, str) and len(label.encode("cp1252", "ignore")) < len(label):
            raise InputError(
                f"The file was read as Windows-1252, which cannot spell {label!r}. Name its encoding, as in "
                "--encoding windows-1250 (central European) or --encoding windows-1251 (Cyrillic)."
            )


def _one_column(role: str, wanted: str, columns: dict[str, Column]) -> str:
    names = matching(wanted, columns)
    if len(names) > 1:
        raise InputError(f"--{role} {wanted!r} matches {len(names)} columns. Name one.")
    if not names:
        raise unknown_column(wanted, columns, f"--{role}")
    return names[0]
