"""Every column of a table: how it is read, and whether it is used."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from obn_dist.codebook import Codebook, Entry
from obn_dist.errors import InputError
from obn_dist.reading.batteries import find_batteries
from obn_dist.reading.column import Column, split_columns
from obn_dist.reading.limits import MOST_LEVELS
from obn_dist.reading.names import matching, rejoined, stem, unknown_column
from obn_dist.reading.off_scale import Tally
from obn_dist.reading.ordering import settle
from obn_dist.reading.readers.formats import read_table
from obn_dist.reading.reading import CONTINUOUS, ID, IN_OPTION, OFF_SCALE, WEIGHT, Reading, read_column
from obn_dist.reading.skips import Skip, find_skipped
from obn_dist.reading.table import READ_AS_WESTERN
from obn_dist.settings import DataSettings

ROLES = ("weights", "strata", "clusters", "by")
LONE = "coded, but in no battery"
SKIPPED = "skipped by design"
NOT_NAMED = "not in --columns"
_MOST_MATES = 40


@dataclass(eq=False)
class Inventory:
    settings: DataSettings
    readings: dict[str, Reading]
    """All columns, in the file's order."""
    roles: dict[str, Reading]
    """The columns that --weights, --strata, --clusters and --by name."""
    notices: tuple[str, ...]
    asked: set[str] = field(default_factory=set)
    """The columns that --columns matches."""
    named: set[str] = field(default_factory=set)
    """The columns that the user asked for one by one, which must never be left out quietly."""
    left_out: dict[str, str] = field(default_factory=dict)
    groups: dict[str, str] = field(default_factory=dict)
    screened_out: Skip | None = None
    """The respondents who were not asked most of the items."""

    @property
    def rows(self) -> int:
        return len(next(iter(self.readings.values())).column)

    @property
    def used(self) -> list[Reading]:
        return [reading for name, reading in self.readings.items() if name not in self.left_out]


def take_inventory(data: Any, settings: DataSettings) -> Inventory:
    codebook = settings.codebook or Codebook()
    table = read_table(data, settings.encoding, codebook.sheet)
    columns = split_columns(table)
    entries = _entries(codebook, columns)
    if READ_AS_WESTERN in table.notices:
        _refuse_other_alphabets(settings.missing_codes, entries)
    roles = {role: _one_column(role, wanted, columns) for role in ROLES if (wanted := getattr(settings, role))}
    readings = {
        name: read_column(column, entries[name], () if name in roles.values() else settings.missing_codes)
        for name, column in columns.items()
    }
    inventory = Inventory(settings, readings, {role: readings[name] for role, name in roles.items()}, table.notices)
    inventory.left_out = {name: f"a design column (--{role})" for role, name in roles.items()}

    free = [reading for name, reading in readings.items() if name not in inventory.left_out]
    candidates = [reading for reading in free if not reading.unfit and 0 < len(reading.answers) <= MOST_LEVELS]
    nothing_else = all(reading.unfit in ("", ID, WEIGHT) for reading in free)
    batteries = find_batteries(candidates, nothing_else)
    _settle_all([reading for reading in free if not reading.unfit], batteries)
    if (by := inventory.roles.get("by")) and by.declared:
        settle(by, [])
    _select(inventory, {reading for battery in batteries for reading in battery})
    _name_groups(inventory)
    _leave_out_skipped(inventory)
    inventory.left_out = {name: inventory.left_out[name] for name in readings if name in inventory.left_out}
    return inventory


def _entries(codebook: Codebook, columns: dict[str, Column]) -> dict[str, Entry]:
    declarations: dict[str, dict[str, Any]] = {name: {} for name in columns}
    claims = [
        (wanted, entry, wanted == key) for key, entry in codebook.columns.items() for wanted in (key, *entry.also)
    ]
    for wanted, entry, _ in sorted(claims, key=lambda claim: (claim[0] in columns, claim[2])):
        names = matching(wanted, columns)
        if not names and entry.use is not False:
            raise unknown_column(wanted, columns, "The codebook")
        for name in names:
            if entry.levels is not None or entry.cut is not None:
                declarations[name] |= {"levels": None, "cut": None, "labels": None, "confirmed": None}
            declarations[name] |= entry.model_dump(exclude_defaults=True, exclude={"also"})
    return {name: Entry(**declared) for name, declared in declarations.items()}


def _refuse_other_alphabets(missing_codes: tuple[str, ...], entries: dict[str, Entry]) -> None:
    """A label that Windows-1252 cannot spell would match no cell, and its garbled twin would stay a level."""
    declared = (label for entry in entries.values() for label in (*(entry.missing or ()), entry.blank))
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


def _settle_all(readings: list[Reading], batteries: list[list[Reading]]) -> None:
    mates: dict[Reading, list[Tally]] = {}
    for battery in batteries:
        # Counted before any is settled, so that no column sees another's verdict.
        by_name = sorted(battery, key=lambda reading: reading.column.name)[:_MOST_MATES]
        tallies = {mate: mate.numbers for mate in by_name if mate.numbers}
        mates |= {reading: [tally for mate, tally in tallies.items() if mate is not reading] for reading in battery}
    for reading in readings:
        settle(reading, mates.get(reading, []))


def _select(inventory: Inventory, in_battery: set[Reading]) -> None:
    readings, wanted_columns = inventory.readings, inventory.settings.columns
    aliases = {reading.name: name for name, reading in readings.items()} | {name: name for name in readings}
    for wanted in rejoined(wanted_columns, aliases):
        names = matching(wanted, aliases)
        if not names:
            raise unknown_column(wanted, aliases, "--columns")
        inventory.asked |= {aliases[name] for name in names}
        if wanted in aliases or not set(wanted) & set("*?["):
            inventory.named |= {aliases[name] for name in names}

    minus_one_is_missing = any(reading.missing.get(-1) in (OFF_SCALE, IN_OPTION) for reading in readings.values())
    for name, reading in readings.items():
        entry = reading.entry
        described = reading.declared or entry.ordered is not None or entry.blank is not None
        spoiled = reading.declared and reading.unfit and entry.use is None
        if not wanted_columns and (entry.use or spoiled):
            inventory.named.add(name)
        if wanted_columns and name not in inventory.asked:
            reason = reading.unfit or NOT_NAMED
        elif name in inventory.named:
            reason = reading.unfit
        elif entry.use is False:
            reason = reading.unfit or "use = false in the codebook"
        elif minus_one_is_missing and set(reading.answers) == {-1, 1} and not reading.declared:
            reason = "only 1 and -1, which means no answer elsewhere"
        elif wanted_columns or described or reading in in_battery:
            reason = reading.unfit
        else:
            reason = reading.unfit or (LONE if reading.is_coded else "text, in no battery")
        if reason:
            inventory.left_out.setdefault(name, reason)


def _name_groups(inventory: Inventory) -> None:
    stems = {reading.column.name: stem(reading.column.name) for reading in inventory.used}
    sizes = Counter(stems.values())
    for reading in inventory.used:
        own = stems[reading.column.name]
        default = own if 1 < sizes[own] < len(stems) else ""
        inventory.groups[reading.column.name] = default if reading.entry.group is None else reading.entry.group


def _leave_out_skipped(inventory: Inventory) -> None:
    used = inventory.used
    dropping = inventory.settings.missing == "drop"
    if len(used) < 2 or (dropping and inventory.settings.columns):
        return
    gates = [
        reading
        for name, reading in inventory.readings.items()
        if name in inventory.left_out and (reading.unfit == CONTINUOUS or (reading.steps and not reading.unfit))
    ]
    groups = [stem(reading.column.name) for reading in used]
    skipped = {
        name: skip
        for name, skip in find_skipped(used, groups, gates).items()
        if not (entry := inventory.readings[name].entry).impute and entry.blank is None
    }
    sizes = Counter(skipped.values())
    for name, skip in skipped.items():
        if skip.gate in gates and 2 * sizes[skip] > len(used):
            # Most of the questionnaire is not for these respondents, so they go rather than the items.
            inventory.screened_out = skip
        elif not (dropping and name in inventory.named):
            inventory.left_out[name] = f"{SKIPPED}: not asked {skip.rule}"
