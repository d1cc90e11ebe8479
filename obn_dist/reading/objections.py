"""What stops an analysis, each with the one step that settles it."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from obn_dist.codebook import Declaration, section_text
from obn_dist.errors import InputError, listed
from obn_dist.reading.doubts import UNCERTAIN_ORDER, Doubt, find_doubts
from obn_dist.reading.off_scale import core, find_off_scale
from obn_dist.reading.roles import SKIPPED, Inventory
from obn_dist.reading.scale import CONTINUOUS, IN_OPTION, WEIGHT, Scale
from obn_dist.reading.table import MOST_ITEMS, READ_AS_WESTERN
from obn_dist.reading.wording import certain_ranks, likely_order
from obn_dist.survey.cells import Level

_MOST_SECTIONS = 8
_MOST_CODES = 16
_CODEBOOK = "in a file such as codebook.toml, and add --codebook codebook.toml"


def raise_objections(inventory: Inventory, least_items: int) -> None:
    if len(inventory.used) > MOST_ITEMS:
        raise InputError(
            f"There are {len(inventory.used):,} items, and the limit is {MOST_ITEMS:,}. Choose with --columns."
        )
    found = [*_named_but_left_out(inventory), *(list(_cutting_codes(inventory.used)) or _doubts(inventory))]
    names = Counter(scale.name for scale in inventory.used)
    found += [f"The codebook names two items {name!r}. Rename one." for name, count in names.items() if count > 1]
    if READ_AS_WESTERN in inventory.notices and not "".join(found).isascii():
        found.insert(0, READ_AS_WESTERN)
    if found or len(inventory.used) < least_items:
        raise InputError("\n".join(found).rstrip() or _too_few_items(inventory))


def _too_few_items(inventory: Inventory) -> str:
    used = [scale.name for scale in inventory.used]
    reasons = "; ".join(f"{name!r}: {reason}" for name, reason in list(inventory.left_out.items())[:_MOST_SECTIONS])
    return (
        f"A network needs at least two items, but {f'{used[0]!r} is the only one' if used else 'there is none'}. "
        + (f"Left out are {reasons}. " if reasons else "")
        + "Name the items with --columns; 'obn inspect' shows how each column is read."
    )


def _section(names: Sequence[str], declaration: Declaration) -> str:
    return section_text(names[0], declaration.model_copy(update={"also": tuple(names[1:])}))


def _named_but_left_out(inventory: Inventory) -> Iterator[str]:
    for name, reason in inventory.left_out.items():
        if name not in inventory.named:
            continue
        scale = inventory.scales[name]
        if scale in inventory.roles.values():
            if inventory.settings.columns:
                yield f"{name!r} is {reason}, so it cannot also be an item. Take it out of --columns."
        elif reason.startswith(SKIPPED):
            yield (
                f"{name!r} was {reason}. Imputing it would invent answers. Leave it out, or add --missing drop "
                f"to analyse only those who were asked. Or say what a skip means (impute = true imputes all the "
                f"same): put these lines {_CODEBOOK}\n\n"
                + _section([name], Declaration(blank=scale.final_steps[0].code))
            )
        elif reason in (CONTINUOUS, WEIGHT):
            numbers = sorted(value for value in scale.column.examples(1000) if not isinstance(value, str))
            cut = sorted({float(f"{numbers[len(numbers) * third // 3]:.3g}") for third in (1, 2)})
            yield (
                f"{name!r} is continuous ({scale.column.distinct:,} different values), so it has no levels. Leave "
                f"it out, or cut it at numbers of your choice: put these lines {_CODEBOOK}\n\n"
                + _section([name], Declaration(cut=tuple(int(point) if point % 1 == 0 else point for point in cut)))
            )
        else:
            yield f"{name!r} is {reason}, so it cannot be an item. Leave it out of --columns or the codebook."


def _cutting_codes(used: Sequence[Scale]) -> Iterator[str]:
    """--missing-codes may trim the end of every scale alike, but not of the longer ones only."""
    struck = {
        scale: [value for value, why in scale.missing.items() if why == IN_OPTION and not isinstance(value, str)]
        for scale in used
        if scale.numbers and not scale.declared
    }
    lowest_top = min((max(scale.numbers) for scale, codes in struck.items() if codes), default=0)

    def cuts(scale: Scale, code: float) -> bool:
        low, high = min(scale.numbers), max(scale.numbers)
        labels = [scale.column.notes.labels.get(value) for value in (*scale.numbers, code)]
        on_worded_scale = all(labels) and certain_ranks(tuple(labels))
        restored = scale.numbers | {code: scale.column.counts[code]}
        return bool(
            (low < code < high and code in core(restored))
            or (code == high + 1 and high > lowest_top)
            or (code == low - 1 == -high and code not in find_off_scale(restored, (), ())[1])
            or on_worded_scale
        )

    cut = {scale: [code for code in codes if cuts(scale, code)] for scale, codes in struck.items()}
    harmed = [scale for scale, codes in cut.items() if codes]
    if harmed:
        sections = defaultdict(list)
        for scale in harmed:
            sections[tuple(sorted(_beyond_scale(scale, struck[scale], cut[scale])))].append(scale.column.name)
        codes = sorted({code for scale in harmed for code in cut[scale]})
        yield (
            f"--missing-codes would cut {listed(codes)} out of the scale of "
            f"{listed([scale.name for scale in harmed])}. Give these items their own missing codes: "
            f"put these lines {_CODEBOOK}\n\n"
            + "\n".join(_section(names, Declaration(missing=codes)) for codes, names in sections.items())
        )


def _beyond_scale(scale: Scale, struck: Sequence[float], cut: Sequence[float]) -> list[float]:
    """Once the cut codes are back, those next to them are on the scale too."""
    top = max(*scale.numbers, *cut)
    while top + 1 in struck:
        top += 1
    return [code for code in struck if code not in cut and not min(scale.numbers) < code <= top]


def proposals(doubts: dict[Scale, Doubt]) -> list[tuple[list[Scale], Declaration]]:
    """The codebook lines that would settle each doubt, for all the columns that share it."""
    shared: defaultdict[tuple[str, frozenset[tuple[Level, ...]]], list[Scale]] = defaultdict(list)
    for scale, doubt in sorted(doubts.items(), key=lambda pair: -len(pair[1].steps)):
        own = (doubt.text, frozenset(step.values for step in doubt.steps))
        wider = (key for key in shared if doubt.text == key[0] == UNCERTAIN_ORDER and own[1] <= key[1])
        shared[next(wider, own)].append(scale)
    return [(members, _proposal(members, doubts)) for members in shared.values()]


def _proposal(members: Sequence[Scale], doubts: dict[Scale, Doubt]) -> Declaration:
    first = members[0]
    missing = list(dict.fromkeys(value for one in members for value in (*one.missing, *doubts[one].suspects)))
    if first.declaration.cut is not None:
        return Declaration(cut=first.declaration.cut, missing=tuple(missing))
    steps = doubts[first].steps
    if len(steps) < 2:
        # Without the suspects nothing would be left to vary, as in a tick box coded -1 and 1.
        return Declaration(levels=tuple(sorted(first.numbers)) or None, missing=tuple(first.missing) or None)
    if doubts[first].text == UNCERTAIN_ORDER:
        steps = [steps[at] for at in likely_order([step.label for step in steps])]
    levels = tuple(step.values if len(step.values) > 1 else step.code for step in steps)
    return Declaration(levels=levels, missing=tuple(missing) or None)


def _doubts(inventory: Inventory) -> Iterator[str]:
    used = inventory.used
    doubts = find_doubts(used)
    found = proposals(doubts)
    if not found:
        return
    sections = [
        f"# {doubts[members[0]].text[0].upper()}{doubts[members[0]].text[1:]}.\n"
        + _section([member.column.name for member in members], declaration)
        for members, declaration in found[:_MOST_SECTIONS]
    ]
    if len(found) > _MOST_SECTIONS:
        sections.append(f"# And {len(found) - _MOST_SECTIONS} more: 'obn inspect --out codebook.toml' writes all.\n")
    suspects = list(dict.fromkeys(value for scale in doubts for value in doubts[scale].suspects))
    levels = {value for scale in used for step in scale.steps for value in step.values}
    by_option = all(doubts[one].suspects and one.declaration.missing is None and one.steps[1:] for one in doubts)
    opening = f"Cannot be sure how to read {listed([scale.name for scale in doubts])}."
    if any(scale.declaration.confirmed is False for scale in doubts):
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
