"""Putting a column's answers in order, or saying why that needs a person."""

from collections.abc import Sequence
from dataclasses import replace

from obn_dist.errors import InputError, listed
from obn_dist.reading.limits import MOST_LEVELS
from obn_dist.reading.off_scale import Tally, customary_codes, find_off_scale
from obn_dist.reading.reading import CONSTANT, NO_ANSWER, OFF_SCALE, Reading
from obn_dist.reading.wording import certain_ranks, echoes, is_hesitant, is_non_answer, lacks_midpoint, likely_order
from obn_dist.survey.cells import identity
from obn_dist.survey.items import Level

UNCERTAIN_ORDER = "the order of the answers is not certain"
_MAY_BE_MISSING = "{} may be on the scale, or mean no answer"


def settle(reading: Reading, mates: Sequence[Tally]) -> None:
    """Fill in the steps of a column that can be an item. `mates` are the others of its battery."""
    if reading.declared:
        _check_declared(reading)
    else:
        _restore_midpoint(reading)
        _question_non_answers(reading)
        if reading.is_coded:
            _order_codes(reading, mates)
        else:
            _order_texts(reading)
    _apply_entry(reading)
    used = sum(reading.count(step) > 0 for step in reading.steps)
    if used < 2 and reading.entry.blank is None and not reading.doubt:
        reading.unfit = CONSTANT
    elif used > MOST_LEVELS:
        reading.unfit = f"over the limit of {MOST_LEVELS} levels"


def _suspect(reading: Reading, values: Sequence[Level], doubt: str) -> None:
    if values:
        reading.suspects = tuple(values)
        reading.doubt = doubt.format(listed(values))


def _check_declared(reading: Reading) -> None:
    entry = reading.entry
    placed = {value for step in reading.steps for value in step.values}
    unplaced = [value for value in reading.answers if value not in placed]
    if entry.cut is not None and entry.missing is None:
        unplaced += customary_codes(reading.numbers)
    _suspect(reading, unplaced, "the codebook does not say whether {} is an answer or missing")
    if entry.confirmed is False and entry.ordered is not False:
        reading.doubt = "the codebook still says confirmed = false"


def _restore_midpoint(reading: Reading) -> None:
    """The answer "Not sure" is a level where the file's own order puts it between the two sides of a scale."""
    column = reading.column
    hesitant = [
        value for value, why in reading.missing.items() if why == NO_ANSWER and is_hesitant(column.label(value))
    ]
    if len(hesitant) != 1 or not lacks_midpoint([column.label(value) for value in reading.answers]):
        return
    value = hesitant[0]
    places = _file_order(reading, [*reading.answers, value])
    if places is None:
        _suspect(reading, [value], "{} may be the middle of the scale, or no answer")
    elif value not in (places[0], places[-1]):
        del reading.missing[value]
        reading.answers[value] = column.tally[value]


def _question_non_answers(reading: Reading) -> None:
    """Beside "Applies fully", "Does not apply" may well be the bottom of the scale."""
    label = reading.column.label
    echoed = [
        value
        for value, why in reading.missing.items()
        if why == NO_ANSWER and any(echoes(label(value), label(answer)) for answer in reading.answers)
    ]
    _suspect(reading, echoed, _MAY_BE_MISSING)


def _file_order(reading: Reading, values: list[Level]) -> list[Level] | None:
    """The order that the file itself gives, by categories or by codes."""
    if order := reading.column.order:
        return sorted(values, key=lambda value: order.index(identity(value)))
    return None if any(isinstance(value, str) for value in values) else sorted(values)


def _order_codes(reading: Reading, mates: Sequence[Tally]) -> None:
    column = reading.column
    labelled = {
        code: label
        for code, label in column.notes.labels.items()
        if not isinstance(code, str)
        and code not in reading.missing
        and not (column.notes.declares_missing(code) or is_non_answer(label))
    }
    found = find_off_scale(reading.numbers, labelled, mates)
    # A code whose label belongs to the scale is a level, however far off it stands.
    vouched = set(labelled) if len(labelled) > 1 and certain_ranks(tuple(labelled.values())) else set()
    for value in sorted(found.certain - vouched):
        reading.drop(value, OFF_SCALE)
    strays: list[Level] = [value for value in reading.answers if isinstance(value, str)]
    _suspect(reading, [*sorted(found.doubtful - vouched), *strays], _MAY_BE_MISSING)
    values = _file_order(reading, [value for value in reading.answers if value not in strays]) or []
    reading.steps = [reading.step(value) for value in values if value not in reading.suspects]
    _check_against_words(reading)


def _order_texts(reading: Reading) -> None:
    values = list(reading.answers)
    labels = tuple(map(reading.column.label, values))
    if ordered := _file_order(reading, values):
        reading.steps = [reading.step(value) for value in ordered]
        _check_against_words(reading)
        return
    if ranks := certain_ranks(labels):
        positions = sorted(range(len(values)), key=ranks.__getitem__)
    else:
        positions = likely_order(labels)
        reading.doubt = UNCERTAIN_ORDER
    reading.steps = [reading.step(values[at]) for at in positions]


def _check_against_words(reading: Reading) -> None:
    """Stata's encode and R's factor number text by alphabet, which the labels then give away."""
    ranks = certain_ranks(tuple(step.label for step in reading.steps))
    if ranks and list(ranks) not in (sorted(ranks), sorted(ranks, reverse=True)):
        reading.steps = [step for _, step in sorted(zip(ranks, reading.steps, strict=True), key=lambda pair: pair[0])]
        reading.doubt = "the file's order of the answers contradicts their words"


def _apply_entry(reading: Reading) -> None:
    entry = reading.entry
    if entry.ordered is False and not reading.suspects:
        reading.doubt = ""
        if not reading.declared:
            reading.steps.sort(key=lambda step: (isinstance(step.code, str), step.code))
    if entry.blank is not None and not any(is_blank_level(reading, step.values) for step in reading.steps):
        if reading.declared:
            raise InputError(
                f"The codebook gives empty cells of {reading.column.name!r} the level {entry.blank!r}, "
                "which is not among its levels. Add it there."
            )
        reading.steps.insert(0, reading.step(entry.blank))
        if not any(isinstance(step.code, str) for step in reading.steps):
            reading.steps.sort(key=lambda step: step.code)
        elif len(reading.steps) > 2:
            reading.doubt = UNCERTAIN_ORDER
    if entry.labels is not None and not reading.doubt:
        if len(entry.labels) != len(reading.steps):
            raise InputError(
                f"The codebook gives {reading.column.name!r} {len(entry.labels)} labels for "
                f"{len(reading.steps)} levels. List the levels, and one label for each."
            )
        reading.steps = [replace(step, label=label) for step, label in zip(reading.steps, entry.labels, strict=True)]
    if entry.reverse and not reading.doubt:
        reading.steps.reverse()


def is_blank_level(reading: Reading, values: tuple[Level, ...]) -> bool:
    """Whether the codebook counts empty cells as one of these values."""
    blank = reading.entry.blank
    return blank is not None and any(reading.column.is_named(value, {identity(blank)}) for value in values)
