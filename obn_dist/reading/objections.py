"""What stops an analysis, each with the one step that settles it."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from obn_dist.codebook import Entry, entry_text
from obn_dist.errors import listed
from obn_dist.reading.inventory import SKIPPED, Inventory
from obn_dist.reading.limits import MOST_ITEMS
from obn_dist.reading.off_scale import core, find_off_scale
from obn_dist.reading.ordering import UNCERTAIN_ORDER
from obn_dist.reading.reading import CONTINUOUS, IN_OPTION, WEIGHT, Reading
from obn_dist.reading.table import READ_AS_WESTERN
from obn_dist.reading.wording import certain_ranks, likely_order
from obn_dist.survey.items import Level

_MOST_SECTIONS = 8
_MOST_CODES = 16
_CODEBOOK = "in a file such as codebook.toml, and add --codebook codebook.toml"


def objections(inventory: Inventory) -> list[str]:
    found = [*_named_but_left_out(inventory), *(list(_cutting_codes(inventory.used)) or _doubts(inventory))]
    names = Counter(reading.name for reading in inventory.used)
    found += [f"The codebook names two items {name!r}. Rename one." for name, count in names.items() if count > 1]
    if len(inventory.used) > MOST_ITEMS:
        return [f"There are {len(inventory.used):,} items, and the limit is {MOST_ITEMS:,}. Choose with --columns."]
    if READ_AS_WESTERN in inventory.notices and not "".join(found).isascii():
        found.insert(0, READ_AS_WESTERN)
    return found


def too_few_items(inventory: Inventory) -> str:
    used = [reading.name for reading in inventory.used]
    reasons = "; ".join(f"{name!r}: {reason}" for name, reason in list(inventory.left_out.items())[:_MOST_SECTIONS])
    return (
        f"A network needs at least two items, but {f'{used[0]!r} is the only one' if used else 'there is none'}. "
        + (f"Left out are {reasons}. " if reasons else "")
        + "Name the items with --columns; 'obn inspect' shows how each column is read."
    )


def _section(names: Sequence[str], entry: Entry) -> str:
    return entry_text(names[0], entry.model_copy(update={"also": tuple(names[1:])}))


def _named_but_left_out(inventory: Inventory) -> Iterator[str]:
    for name, reason in inventory.left_out.items():
        if name not in inventory.named:
            continue
        reading = inventory.readings[name]
        if reading in inventory.roles.values():
            if inventory.settings.columns:
                yield f"{name!r} is {reason}, so it cannot also be an item. Take it out of --columns."
        elif reason.startswith(SKIPPED):
            yield (
                f"{name!r} was {reason}. Imputing it would invent answers. Leave it out, or add --missing drop "
                f"to analyse only those who were asked. Or say what a skip means (impute = true imputes all the "
                f"same): put these lines {_CODEBOOK}\n\n" + _section([name], Entry(blank=reading.steps[0].code))
            )
        elif reason in (CONTINUOUS, WEIGHT):
            numbers = sorted(value for value in reading.column.examples(1000) if not isinstance(value, str))
            cut = sorted({float(f"{numbers[len(numbers) * third // 3]:.3g}") for third in (1, 2)})
            yield (
                f"{name!r} is continuous ({reading.column.distinct:,} different values), so it has no levels. Leave "
                f"it out, or cut it at numbers of your choice: put these lines {_CODEBOOK}\n\n"
                + _section([name], Entry(cut=tuple(int(point) if point % 1 == 0 else point for point in cut)))
            )
        else:
            yield f"{name!r} is {reason}, so it cannot be an item. Leave it out of --columns or the codebook."


def _cutting_codes(used: Sequence[Reading]) -> Iterator[str]:
    """--missing-codes may trim the end of every scale alike, but not of the longer ones only."""
    struck = {
        reading: [value for value, why in reading.missing.items() if why == IN_OPTION and not isinstance(value, str)]
        for reading in used
        if reading.numbers and not reading.declared
    }
    lowest_top = min((max(reading.numbers) for reading, codes in struck.items() if codes), default=0)

    def cuts(reading: Reading, code: float) -> bool:
        low, high = min(reading.numbers), max(reading.numbers)
        labels = [reading.column.notes.labels.get(value) for value in (*reading.numbers, code)]
        on_worded_scale = all(labels) and certain_ranks(tuple(labels))
        restored = reading.numbers | {code: reading.column.tally[code]}
        return bool(
            (low < code < high and code in core(restored))
            or (code == high + 1 and high > lowest_top)
            or (code == low - 1 == -high and code not in find_off_scale(restored, (), ()).doubtful)
            or on_worded_scale
        )

    cut = {reading: [code for code in codes if cuts(reading, code)] for reading, codes in struck.items()}
    harmed = [reading for reading, codes in cut.items() if codes]
    if harmed:
        sections = defaultdict(list)
        for reading in harmed:
            sections[tuple(sorted(_beyond_scale(reading, struck[reading], cut[reading])))].append(reading.column.name)
        codes = sorted({code for reading in harmed for code in cut[reading]})
        yield (
            f"--missing-codes would cut {listed(codes)} out of the scale of "
            f"{listed([reading.name for reading in harmed])}. Give these items their own missing codes: "
            f"put these lines {_CODEBOOK}\n\n"
            + "\n".join(_section(names, Entry(missing=codes)) for codes, names in sections.items())
        )


def _beyond_scale(reading: Reading, struck: Sequence[float], cut: Sequence[float]) -> list[float]:
    """Once the cut codes are back, those next to them are on the scale too."""
    top = max(*reading.numbers, *cut)
    while top + 1 in struck:
        top += 1
    return [code for code in struck if code not in cut and not min(reading.numbers) < code <= top]


def proposals(readings: Sequence[Reading]) -> list[tuple[list[Reading], Entry]]:
    """The codebook lines that would settle each doubt, for all the columns that share it."""
    shared: defaultdict[tuple[str, frozenset[tuple[Level, ...]]], list[Reading]] = defaultdict(list)
    for reading in sorted(readings, key=lambda reading: -len(reading.steps)):
        if not reading.doubt:
            continue
        own = (reading.doubt, frozenset(step.values for step in reading.steps))
        wider = (key for key in shared if reading.doubt == key[0] == UNCERTAIN_ORDER and own[1] <= key[1])
        shared[next(wider, own)].append(reading)
    return [(members, _proposal(members)) for members in shared.values()]


def _proposal(members: Sequence[Reading]) -> Entry:
    first = members[0]
    missing: list[Level] = list(dict.fromkeys(v for member in members for v in (*member.missing, *member.suspects)))
    if first.entry.cut is not None:
        return Entry(cut=first.entry.cut, missing=tuple(missing))
    steps = first.steps
    if len(steps) < 2:
        # Without the suspects nothing would be left to vary, as in a tick box coded -1 and 1.
        return Entry(levels=tuple(sorted(first.numbers)) or None, missing=tuple(first.missing) or None)
    if first.doubt == UNCERTAIN_ORDER:
        steps = [steps[at] for at in likely_order([step.label for step in steps])]
    levels = tuple(step.values if len(step.values) > 1 else step.code for step in steps)
    return Entry(levels=levels, missing=tuple(missing) or None)


def _doubts(inventory: Inventory) -> Iterator[str]:
    used = inventory.used
    found = proposals(used)
    if not found:
        return
    sections = [
        f"# {members[0].doubt[0].upper()}{members[0].doubt[1:]}.\n"
        + _section([member.column.name for member in members], entry)
        for members, entry in found[:_MOST_SECTIONS]
    ]
    if len(found) > _MOST_SECTIONS:
        sections.append(f"# And {len(found) - _MOST_SECTIONS} more: 'obn inspect --out codebook.toml' writes all.\n")
    doubtful = [reading for reading in used if reading.doubt]
    suspects = list(dict.fromkeys(value for reading in doubtful for value in reading.suspects))
    levels = {value for reading in used for step in reading.steps for value in step.values}
    by_option = all(reading.suspects and reading.entry.missing is None and reading.steps[1:] for reading in doubtful)
    opening = f"Cannot be sure how to read {listed([reading.name for reading in doubtful])}."
    if any(reading.entry.confirmed is False for reading in doubtful):
        yield f"{opening} Check their levels in the codebook, lowest first, and delete each line 'confirmed = false'."
        return
    if (
        by_option
        and not levels.intersection(suspects)
        and len(suspects) <= _MOST_CODES
        and "," not in "".join(map(str, suspects))
    ):
        given = inventory.settings.missing_codes
        codes = ",".join([*given, *map(str, sorted(suspects, key=lambda value: (isinstance(value, str), value)))])
        option = f"{'use' if given else 'add'} --missing-codes {shlex.quote(codes)}"
        opening += f" If these values mean no answer, {option}\nOtherwise correct"
    else:
        opening += " Check"
    yield f"{opening} these lines (levels run from lowest to highest), put them {_CODEBOOK}\n\n" + "\n".join(sections)
