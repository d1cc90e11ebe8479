"""Putting a column's answers in order. What is unsure is noted on the scale, for `doubts` to raise."""

from collections.abc import Sequence

from obn_dist.errors import InputError
from obn_dist.reading.off_scale import Counts, customary_codes, find_off_scale
from obn_dist.reading.scale import CONSTANT, NO_ANSWER, OFF_SCALE, Scale
from obn_dist.reading.table import MOST_LEVELS
from obn_dist.reading.wording import (
    by_numbers,
    by_words,
    certain_ranks,
    is_hesitant,
    is_non_answer,
    is_rating,
    lacks_midpoint,
    likely_order,
    likely_ranking,
    misspellings,
)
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
            if scale.is_coded and not any(isinstance(value, str) and is_rating(value) for value in scale.answers):
                _set_stray_codes_aside(scale, mates.get(scale, []))
            if scale.has_words and scale.declaration.ordered is not False:
                _set_stray_labels_aside(scale)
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
    if scale.is_measured and scale.declaration.missing is None:
        scale.unplaced += tuple(customary_codes(scale.numbers))


def possible_midpoint(scale: Scale) -> Level | None:
    """The gap, such as "Not sure", that could stand between the two sides of a scale."""
    label = scale.column.label
    hesitant = [value for value, why in scale.missing.items() if why == NO_ANSWER and is_hesitant(label(value))]
    return hesitant[0] if len(hesitant) == 1 and lacks_midpoint(tuple(map(label, scale.answers))) else None


def file_order(scale: Scale, values: list[Level]) -> list[Level] | None:
    """The order that the file itself gives, by categories or by codes."""
    if order := scale.column.order:
        return sorted(values, key=lambda value: order.index(identity(value)))
    return None if any(isinstance(value, str) for value in values) else sorted(values)


def _restore_midpoint(scale: Scale) -> None:
    value = possible_midpoint(scale)
    if value is not None and value in (file_order(scale, [*scale.answers, value]) or [])[1:-1]:
        scale.restore(value)


def _set_stray_codes_aside(scale: Scale, mates: Sequence[Counts]) -> None:
    notes = scale.column.notes
    labelled = {
        code: label
        for code, label in notes.labels.items()
        if not (isinstance(code, str) or code in scale.missing or notes.declares_missing(code) or is_non_answer(label))
    }
    certain, doubtful = find_off_scale(scale.numbers, labelled, mates)
    # A code whose label belongs to the scale is a level, however far off it stands.
    labels = tuple(labelled.values())
    numbers = by_numbers(labels)
    renumbered = numbers.is_certain and numbers.ranks != list(labelled)
    vouched = set(labelled) if len(labels) > 1 and (renumbered or by_words(labels).is_certain) else set()
    for value in sorted(certain - vouched):
        scale.drop(value, OFF_SCALE)
    scale.unplaced = (*sorted(doubtful - vouched), *(value for value in scale.answers if isinstance(value, str)))


def _set_stray_labels_aside(scale: Scale) -> None:
    """Labels whose own number stands off the scale, as in "99. Other", and odd texts beside a whole scale."""
    values = [value for value in scale.answers if value not in scale.unplaced]
    labels = tuple(map(scale.column.label, values))
    numbers, ranking, strays = by_numbers(labels), likely_ranking(labels), []
    if by_words(labels).is_certain:
        return
    if numbers.is_certain and numbers.ranks != values:
        by_number = dict(zip(map(int, numbers.given), values, strict=True))
        off = find_off_scale({number: scale.answers[value] for number, value in by_number.items()}, (), ())
        strays = [by_number[int(number)] for number in sorted(set().union(*off))]
    elif file_order(scale, values) is None and len(set(ranking.given)) == len(ranking.given) >= 3:
        slips, total = misspellings(labels), sum(scale.answers.values())
        if ranking is numbers or all(map(ranking.ends_at, (min(ranking.given), max(ranking.given)))):
            unknown = (values[at] for at, rank in enumerate(ranking.ranks) if rank is None and at not in slips)
            strays = [value for value in unknown if 4 * scale.answers[value] < total]
    scale.unplaced += tuple(value for value in strays if not is_rating(scale.column.label(value)))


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
