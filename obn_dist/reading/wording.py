"""The order of answers, from their words. Each kind of scale gives every label a rank or declines."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache

from obn_dist.reading.lexicon import (
    COUNTS,
    DENIED_STEMS,
    INTENSITIES,
    LADDERS,
    MIDPOINTS,
    NON_ANSWERS,
    OPPOSITES,
    PERIODS,
    STRENGTHS,
    Ladder,
)
from obn_dist.survey.cells import fold, is_number, read_cell

Ranks = list[float | None]

_NUMBERED = re.compile(r"[(\[]?([+-]?\d+)(?:[)\]].*|\s*[=:]\s*\D.*|\.\s+\D.*|\s*-\s*[^\d\s$€£].*)?")
_AMOUNT = re.compile(r"(-?\d+(?:\.\d+)?)\s*(k|m|million)?\b")
_BELOW = r"less than|fewer than|under|below|up to|younger than|<=?|≤"
_ABOVE = r"more than|over|above|older than|at least|>=?|≥"
_UNIT = re.compile(r"\b(second|sec|minute|min|hour|hr|day|night|week|month|year|decade|kg|g|km|mile)s?\b")
_RATE = re.compile(
    rf"(?:(?P<less>less(?: often)? than)|(?P<more>more(?: often)? than)|(?P<nearly>almost|nearly)|about|at least)? ?"
    rf"(?:(?P<count>{'|'.join(COUNTS)}|\d+(?= |-))(?:(?: ?- ?| to | or )(?:\d+|more))?(?: times?| days?)? )?"
    rf"(?:(?:a|per|every|each) ?)?(?P<period>{'|'.join(PERIODS)})(?: or (?:less|more)(?: often)?| or almost \w+ ?\w*)?"
)
_ZERO = ("never", "none", "not at all", "never or almost never", "never or hardly ever")
_NUDGE = 1e-3


@lru_cache(maxsize=4096)
def is_non_answer(label: str) -> bool:
    """Whether a label is "Don't know", "Refused" or the like, also behind a code as in "9 = Refused"."""
    return NON_ANSWERS.fullmatch(_words(label)) is not None


def echoes(non_answer: str, answer: str) -> bool:
    """Whether an answer affirms the very word that a non-answer denies."""
    return any(stem in _words(non_answer) and stem in _words(answer) for stem in DENIED_STEMS)


def is_hesitant(label: str) -> bool:
    """A non-answer that some questionnaires offer as the middle of a scale."""
    return _words(label) in ("not sure", "unsure", "no opinion")


def lacks_midpoint(labels: Sequence[str]) -> bool:
    """Whether these labels form a two-sided scale with nothing between its sides."""
    ranks = _two_sided([_words(label) for label in labels])
    return len(ranks) > 2 and None not in ranks and 0 not in ranks and len({(rank or 0) > 0 for rank in ranks}) == 2


@lru_cache(maxsize=4096)
def certain_ranks(labels: tuple[str, ...]) -> tuple[float, ...] | None:
    """A different rank for every label, or None if the words do not settle their order."""
    for ranks in _readings(labels):
        known = tuple(rank for rank in ranks if rank is not None)
        if len(set(known)) == len(labels):
            return known
    return None


def likely_order(labels: Sequence[str]) -> list[int]:
    """A proposal for a person to check: the positions of the labels that are understood, then the others."""
    ranks = min(_readings(labels), key=lambda reading: reading.count(None))
    return sorted(range(len(labels)), key=lambda at: (ranks[at] is None, ranks[at] or 0))


def _readings(labels: Sequence[str]) -> list[Ranks]:
    folded = [fold(label) for label in labels]
    words = [_words(label) for label in labels]
    rankers: list[Callable[[list[str]], Ranks]] = [_two_sided, _one_sided]
    return [
        [float(match[1]) if (match := _NUMBERED.fullmatch(label)) else None for label in folded],
        *(_on_ladder(words, ladder) for ladder in LADDERS),
        [_rate(label) for label in folded],
        _amounts(folded),
        *(ranker(words) for ranker in rankers),
    ]


def _words(label: str) -> str:
    """Without punctuation, a leading code or a closing remark in brackets."""
    text = re.sub(r"^[(\[]?[+-]?\d+[)\]]?\s*[-=:.]?\s*(?=[^\W\d])|(?<=\w) \(.*\)$", "", fold(label))
    return " ".join(re.sub(r"[^\w]", " ", text.replace("'", "").replace("/", " or ")).split())


def _on_ladder(labels: list[str], ladder: Ladder) -> Ranks:
    def rank(label: str) -> float | None:
        return next((float(step) for step, rung in enumerate(ladder) if rung.fullmatch(label)), None)

    return [rank(label) for label in labels]


def _rate(label: str) -> float | None:
    """Times a year."""
    if label in _ZERO:
        return 0.0
    match = _RATE.fullmatch(label)
    if match is None:
        return None
    count = match["count"] or "once"
    times = COUNTS[count] if count in COUNTS else float(count)
    nudge = -_NUDGE if match["less"] or match["nearly"] else _NUDGE if match["more"] else 0
    return times * PERIODS[match["period"]] + nudge


def _amounts(labels: list[str]) -> Ranks:
    """Brackets such as "18-29" or "Less than $40k", by their first number. Mixed units are declined."""
    if len({units for label in labels if (units := frozenset(_UNIT.findall(label)))}) > 1:
        return [None] * len(labels)
    return [_amount(label) for label in labels]


def _amount(label: str) -> float | None:
    if label in _ZERO:
        return -1e300
    if is_number(number := read_cell(label)):
        return float(number or 0)
    label = re.sub(r"(?<=\d)[,. ](?=\d{3}\b)", "", label)
    start = re.match(rf"(?:({_BELOW})|({_ABOVE}))? ?[$€£]? ?(?=-?\d)", label)
    amounts = _AMOUNT.findall(re.sub(r"(?<=[\dkm]) ?-", " ", label))
    if start is None or not amounts or not _AMOUNT.match(label, start.end()):
        return None
    (first, scale), (last, last_scale) = amounts[0], amounts[-1]
    # In "40-75k" the k holds for both ends.
    scale = scale or (last_scale if float(first) < float(last) else "")
    nudge = -_NUDGE if start[1] else _NUDGE if start[2] else 0
    return float(first) * {"": 1, "k": 1e3}.get(scale, 1e6) + nudge


def _split(label: str, modifiers: dict[str, float]) -> tuple[str, str]:
    """A label's modifier, which may lead or follow, and the rest."""
    label = label.removeprefix("i ")
    for modifier in sorted(modifiers, key=len, reverse=True):
        if label == modifier or label.startswith(f"{modifier} "):
            return modifier, label[len(modifier) + 1 :]
        if label.endswith(f" {modifier}"):
            return modifier, label[: -len(modifier) - 1]
    return "", label


def _two_sided(labels: list[str]) -> Ranks:
    """From "strongly disagree" through a midpoint to "strongly agree"."""
    parts = [_split(label, STRENGTHS) for label in labels]
    poles = {pole for _, pole in parts}
    pairs = [*OPPOSITES, *((prefix + pole, pole) for pole in sorted(poles) for prefix in ("dis", "un", "in", "im"))]
    negative, positive = max(pairs, key=lambda pair: len(poles.intersection(pair)))
    signs = {negative: -1, positive: 1}
    return [
        0 if MIDPOINTS.fullmatch(label) else signs[pole] * STRENGTHS[modifier] if pole in signs else None
        for label, (modifier, pole) in zip(labels, parts, strict=True)
    ]


def _one_sided(labels: list[str]) -> Ranks:
    """From "not at all useful" to "extremely useful". Stems are compared, so "comfortably" is "comfortable"."""
    parts = [_split(label, INTENSITIES) for label in labels]
    stems = [rest[:6] for modifier, rest in parts if modifier and rest]
    stem = max(stems, key=stems.count, default="")
    return [
        INTENSITIES[modifier] if rest[:6] in (stem, "") and label else None
        for label, (modifier, rest) in zip(labels, parts, strict=True)
    ]
