"""Putting a column's answers in order. What is unsure is noted on the scale, for `doubts` to raise."""

from collections.abc import Sequence

from obn_dist.errors import InputError
from obn_dist.reading.off_scale import Counts, customary_codes, find_off_scale
from obn_dist.reading.scale import CONSTANT, NO_ANSWER, OFF_SCALE, Scale
from obn_dist.reading.table import MOST_LEVELS
from obn_dist.reading.wording import certain_ranks, is_hesitant, is_non_answer, lacks_midpoint, likely_order
from obn_dist.survey.cells import Level, identity

_MOST_MATES = 40


def order_scales(scales: Sequence[Scale], batteries: Sequence[Sequence[Scale]]) -> None:
    mates: dict[Scale, list[Counts]] = {}
    for battery in batteries:
        # Counted before any is ordered, so that no column sees another's verdict.
        by_name = sorted(battery, key=lambda scale: scale.column.name)[:_MOST_MATES]
        counts = {mate: mate.numbers for mate in by_name if mate.numbers}
        mates |= {scale: [own for mate, own in counts.items() if mate is not scale] for scale in battery}
    for scale in scales:
        if scale.declared:
            _find_unlisted(scale)
        else:
            _restore_midpoint(scale)
            _set_strays_aside(scale, mates.get(scale, []))
            _put_in_order(scale)
        _add_blank_level(scale)
        used = sum(scale.count(step) > 0 for step in scale.steps)
        unsettled = scale.unplaced or scale.declaration.confirmed is False
        labels = scale.declaration.labels
        if labels is not None and len(labels) != len(scale.steps) and not (unsettled or scale.guessed):
            raise InputError(
                f"The codebook gives {scale.column.name!r} {len(labels)} labels for "
                f"{len(scale.steps)} levels. List the levels, and one label for each."
            )
        if used < 2 and scale.declaration.blank is None and not unsettled:
            scale.unfit = CONSTANT
        elif used > MOST_LEVELS:
            scale.unfit = f"over the limit of {MOST_LEVELS} levels"


def _find_unlisted(scale: Scale) -> None:
    placed = {value for step in scale.steps for value in step.values}
    scale.unplaced = tuple(value for value in scale.answers if value not in placed)
    if scale.declaration.cut is not None and scale.declaration.missing is None:
        scale.unplaced += tuple(customary_codes(scale.numbers))


def possible_midpoint(scale: Scale) -> Level | None:
    """The gap, such as "Not sure", that could stand between the two sides of a scale."""
    label = scale.column.label
    hesitant = [value for value, why in scale.missing.items() if why == NO_ANSWER and is_hesitant(label(value))]
    return hesitant[0] if len(hesitant) == 1 and lacks_midpoint(list(map(label, scale.answers))) else None


def file_order(scale: Scale, values: list[Level]) -> list[Level] | None:
    """The order that the file itself gives, by categories or by codes."""
    if order := scale.column.order:
        return sorted(values, key=lambda value: order.index(identity(value)))
    return None if any(isinstance(value, str) for value in values) else sorted(values)


def _restore_midpoint(scale: Scale) -> None:
    value = possible_midpoint(scale)
    if value is not None and value in (file_order(scale, [*scale.answers, value]) or [])[1:-1]:
        del scale.missing[value]
        scale.answers[value] = scale.column.counts[value]


def _set_strays_aside(scale: Scale, mates: Sequence[Counts]) -> None:
    if not scale.is_coded:
        return
    notes = scale.column.notes
    labelled = {
        code: label
        for code, label in notes.labels.items()
        if not (isinstance(code, str) or code in scale.missing or notes.declares_missing(code) or is_non_answer(label))
    }
    certain, doubtful = find_off_scale(scale.numbers, labelled, mates)
    # A code whose label belongs to the scale is a level, however far off it stands.
    vouched = set(labelled) if len(labelled) > 1 and certain_ranks(tuple(labelled.values())) else set()
    for value in sorted(certain - vouched):
        scale.drop(value, OFF_SCALE)
    scale.unplaced = (*sorted(doubtful - vouched), *(value for value in scale.answers if isinstance(value, str)))


def _put_in_order(scale: Scale) -> None:
    values = [value for value in scale.answers if value not in scale.unplaced]
    if scale.declaration.ordered is False:
        ordered = sorted(values, key=lambda value: (isinstance(value, str), value))
    elif (given := file_order(scale, values)) is not None:
        ordered = given
    else:
        labels = tuple(map(scale.column.label, values))
        ranks = certain_ranks(labels)
        scale.guessed = ranks is None
        positions = likely_order(labels) if ranks is None else sorted(range(len(values)), key=ranks.__getitem__)
        ordered = [values[at] for at in positions]
    scale.steps = [scale.step(value) for value in ordered]


def _add_blank_level(scale: Scale) -> None:
    blank = scale.declaration.blank
    if blank is None or any(map(scale.takes_blanks, scale.steps)):
        return
    if scale.declared:
        raise InputError(
            f"The codebook gives empty cells of {scale.column.name!r} the level {blank!r}, "
            "which is not among its levels. Add it there."
        )
    scale.steps.insert(0, scale.step(blank))
    if not any(isinstance(step.code, str) for step in scale.steps):
        scale.steps.sort(key=lambda step: step.code)
    elif len(scale.steps) > 2:
        scale.guessed = True
