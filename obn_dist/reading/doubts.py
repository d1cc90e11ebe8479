"""What a person must settle before a column can be an item. Each doubt is one rule in `RULES`."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from obn_dist.errors import listed
from obn_dist.reading.ordering import file_order, possible_midpoint
from obn_dist.reading.scale import NO_ANSWER, Scale, Step
from obn_dist.reading.wording import certain_ranks, echoes
from obn_dist.survey.cells import Level

UNCERTAIN_ORDER = "the order of the answers is not certain"


@dataclass(frozen=True)
class Doubt:
    text: str
    suspects: Sequence[Level] = ()
    """The values that may be missing codes."""
    steps: Sequence[Step] = ()
    """The levels to propose."""


def _about(values: Sequence[Level], text: str = "{} may be on the scale, or mean no answer") -> Doubt | None:
    return Doubt(text.format(listed(values)), values) if values else None


def _hesitant_midpoint(scale: Scale) -> Doubt | None:
    value = None if scale.declared else possible_midpoint(scale)
    unclear = [value] if value is not None and file_order(scale, [*scale.answers, value]) is None else []
    return _about(unclear, "{} may be the middle of the scale, or no answer")


def _denial_of_an_answer(scale: Scale) -> Doubt | None:
    """Beside "Applies fully", "Does not apply" may well be the bottom of the scale."""
    label = scale.column.label
    gaps = [value for value, why in scale.missing.items() if why == NO_ANSWER and not scale.declared]
    return _about([gap for gap in gaps if any(echoes(label(gap), label(answer)) for answer in scale.answers)])


def _values_without_a_place(scale: Scale) -> Doubt | None:
    if scale.declared:
        return _about(scale.unplaced, "the codebook does not say whether {} is an answer or missing")
    return _about(scale.unplaced)


def _codes_against_words(scale: Scale) -> Doubt | None:
    """Stata's encode and R's factor number text by alphabet, which the labels then give away."""
    steps = [] if scale.declared or scale.declaration.ordered is False else list(filter(scale.count, scale.steps))
    ranks = certain_ranks(tuple(step.label for step in steps))
    if not ranks or list(ranks) in (sorted(ranks), sorted(ranks, reverse=True)):
        return None
    by_words = sorted(steps, key=dict(zip(steps, ranks, strict=True)).__getitem__)
    return Doubt("the file's order of the answers contradicts their words", steps=by_words)


def _guessed_order(scale: Scale) -> Doubt | None:
    return Doubt(UNCERTAIN_ORDER) if scale.guessed else None


def _unconfirmed(scale: Scale) -> Doubt | None:
    waiting = scale.declared and scale.declaration.confirmed is False and scale.declaration.ordered is not False
    return Doubt("the codebook still says confirmed = false") if waiting else None


RULES: tuple[Callable[[Scale], Doubt | None], ...] = (
    _hesitant_midpoint,
    _denial_of_an_answer,
    _values_without_a_place,
    _codes_against_words,
    _guessed_order,
    _unconfirmed,
)


def find_doubts(scales: Iterable[Scale]) -> dict[Scale, Doubt]:
    """One doubt for each scale that has any. A later rule has the last word."""
    doubts = {}
    for scale in scales:
        if found := [doubt for rule in RULES[::-1] if (doubt := rule(scale))]:
            suspects = next((doubt.suspects for doubt in found if doubt.suspects), ())
            doubts[scale] = Doubt(found[0].text, suspects, found[0].steps or scale.steps)
    return doubts
