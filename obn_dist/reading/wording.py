"""What the words of answers say: which are no answers, and the order of the others.

Each kind of scale ranks the labels that it understands, and the kind that understands most has the say.
"""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cache, lru_cache
from statistics import mean

from obn_dist.reading.lexicon import graded, known, ladders, plain, word_files
from obn_dist.survey.cells import fold, is_number, read_cell

Ranks = list[float | None]
Labels = tuple[str, ...]

DATE = re.compile(r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}\b.*|\d{1,2}:\d\d(:\d\d)?( ?[ap]m)?", re.IGNORECASE)
_LONGEST_LABEL = 300
_NUMBERED = re.compile(r"[(\[]?([+-]?\d+)(?:[)\]]\s*|\s*[=:、]\s*(?=\D)|\.\s+(?=\D)|\s*-\s*(?=[^\d\s$€£])|$)(.*)")
_NUMBER_FIRST = re.compile(r"([+-]?\d+)\.?\s*(?!to |or |and )([^\W\d].*)")
_NUMBER_LAST = re.compile(r"(\D*?)[\s(\[=:]*((?<!\w)[+-]\d+|\d+)[)\]]?")
_STATA_GAP = re.compile(r"\.[a-z_](?!\w).*")
_AMOUNT = re.compile(r"(-?\d+(?:\.\d+)?)\s*(k|m|million)?\b")
_BELOW = r"less than|fewer than|under|below|up to|younger than|<=?|≤"
_ABOVE = r"more than|over|above|older than|at least|>=?|≥"
_UNIT = re.compile(r"\b(second|sec|minute|min|hour|hr|day|night|week|month|year|decade|kg|g|km|mile)s?\b")
_ZERO = ("never", "none", "not at all", "never or almost never", "never or hardly ever")
_NUDGE = 1e-3


@dataclass(frozen=True)
class Ranking:
    ranks: Ranks
    """None for a label that this kind of scale does not have."""
    floor: float = -math.inf
    ceiling: float = math.inf
    """The lowest and highest rank of its kind. They mirror each other in a two-sided scale."""

    @property
    def given(self) -> list[float]:
        return [rank for rank in self.ranks if rank is not None]

    @property
    def is_certain(self) -> bool:
        return len(set(self.given)) == len(self.ranks)

    @property
    def is_two_sided(self) -> bool:
        return -self.floor == self.ceiling < math.inf

    def ends_at(self, rank: float | None) -> bool:
        """Whether nothing can lie beyond this outermost label, as beyond "always" or in a balanced scale."""
        return rank in (self.floor, self.ceiling) or (self.is_two_sided and min(self.given) == -max(self.given))


@lru_cache(maxsize=4096)
def is_non_answer(label: str) -> bool:
    """Whether a label is "Don't know", "Refused" or the like, also behind a code as in "9 = Refused"."""
    parts = [_words(part) for part in re.split(r"[/,;]| - ", label[:_LONGEST_LABEL])]
    matches = known("non_answers").fullmatch
    return bool(_STATA_GAP.fullmatch(fold(label)) or matches(_words(label)) or all(map(matches, parts)))


def is_other(label: str) -> bool:
    """Whether a label is the catch-all of a list of choices."""
    return known("other_choices").fullmatch(_words(label)) is not None


def echoes(non_answer: str, answer: str) -> bool:
    """Whether an answer affirms the very word that a non-answer denies."""
    return any(stem in _words(answer) for stem in known("denied_stems").findall(_words(non_answer)))


def is_hesitant(label: str) -> bool:
    """A non-answer that some questionnaires offer as the middle of a scale."""
    return known("hesitant").fullmatch(_words(label)) is not None


def lacks_midpoint(labels: Labels) -> bool:
    """Whether these labels form a two-sided scale with nothing between its sides."""
    ranking = by_words(labels)
    ranks = ranking.given
    return ranking.is_two_sided and len(ranks) == len(labels) > 2 and 0 not in ranks and min(ranks) < 0 < max(ranks)


@lru_cache(maxsize=4096)
def certain_ranks(labels: Labels) -> tuple[float, ...] | None:
    """A different rank for every label, or None if neither their numbers nor their words settle the order."""
    return next((tuple(one.given) for one in (by_numbers(labels), by_words(labels)) if one.is_certain), None)


def likely_order(labels: Labels) -> list[int]:
    """A proposal for a person to check: the positions of the labels that are understood, then the others."""
    ranks = likely_ranking(labels).ranks

    def natural(label: str) -> list[str]:
        return [part.zfill(20) for part in re.findall(r"\d+", label)]

    return sorted(range(len(labels)), key=lambda at: (ranks[at] is None, ranks[at] or 0, natural(labels[at])))


def likely_ranking(labels: Labels) -> Ranking:
    numbers, worded = by_numbers(labels), tuple(filter(is_worded, labels))
    if len(worded) in (2, 3) and len(numbers.given) == len(labels) - len(worded) > 0:
        # Words at the ends of a row of numbers, and perhaps in its middle.
        low, high, words = int(min(numbers.given)), int(max(numbers.given)), by_words(worded)
        free = [low - 1, *(n for n in range(low, min(high, low + len(labels))) if n not in numbers.given), high + 1]
        if len(free) == len(worded) and (words.is_certain or low == 2 or (low, high) == (1, 9)):
            places = dict(zip(sorted(worded, key=lambda word: words.ranks[worded.index(word)] or 0), free, strict=True))
            return Ranking([places.get(label, rank) for label, rank in zip(labels, numbers.ranks, strict=True)])
    return max(numbers, by_words(labels), key=lambda ranking: len(ranking.given))


def misspellings(labels: Labels) -> dict[int, int]:
    """The position of each unknown label that nearly spells a known one, and that one's."""
    ranks = by_words(labels).ranks
    understood = [at for at, rank in enumerate(ranks) if rank is not None]
    nearest = {
        at: max(understood, key=lambda other: likeness(labels[at], labels[other]))
        for at, rank in enumerate(ranks)
        if rank is None and understood
    }
    return {at: other for at, other in nearest.items() if _is_slip(_words(labels[at]), _words(labels[other]))}


def _is_slip(first: str, second: str) -> bool:
    """A letter or two, but not at the start, where "un" turns the meaning round."""
    return first[:1] == second[:1] and abs(len(first) - len(second)) <= 1 and likeness(first, second) >= 0.85


@lru_cache(maxsize=4096)
def is_worded(label: str) -> bool:
    return not is_number(read_cell(label.strip("()[] ")))


def is_rating(label: str) -> bool:
    """Whether the label on its own belongs to a common scale."""
    modifier, pole = _split(_words(label), graded("strengths"))
    return bool(
        modifier or _rungs(_words(label)) or any(pole in pair for one in word_files() for pair in one.opposites)
    )


def capitals(label: str) -> list[bool]:
    """Whether each word starts with one, as all do in a name. Short words such as "of" do not count."""
    return [word[0].isupper() for word in re.findall(r"[^\W\d]+", label) if word not in ("of", "and", "the", "s")]


@lru_cache(maxsize=4096)
def by_numbers(labels: Labels) -> Ranking:
    """The numbers that the labels carry, as in "(1) Not at all", "2" or "Love it 7"."""
    return Ranking([number for number, _ in _numbered(labels)])


@lru_cache(maxsize=4096)
def by_words(labels: Labels) -> Ranking:
    """A single understood label is chance, so it counts as none."""
    best = Ranking([None] * len(labels))
    texts = [text[:_LONGEST_LABEL] for _, text in _numbered(labels)]
    for ranking in _rankings(texts, labels) if any(texts) else ():
        if ranking.is_certain:
            return ranking
        if len(ranking.given) > max(1, len(best.given)):
            best = ranking
    return best


def likeness(first: str, second: str) -> float:
    return SequenceMatcher(None, _words(first), _words(second)).ratio()


def mirroring(labels: Labels) -> float:
    """How alike the labels at equal distances from both ends are. In any language, a two-sided scale scores high."""
    return mean(likeness(labels[at], labels[-1 - at]) for at in range(len(labels) // 2))


def word_count(label: str) -> int:
    return len(_words(label).split())


def is_composed(labels: Labels) -> bool:
    """Whether the labels combine the same few words in different ways, as those of a rating do in any language."""
    texts = [_words(label) for label in labels]
    stems = [{word[:5] for word in text.split() if len(word) > 2} for text in texts]
    shared = [stem for stem in set().union(*stems) if 1 < sum(stem in own for own in stems) < len(labels)]
    return len(shared) >= 2 or any(one != other and one in other for one in texts for other in texts if one)


def _numbered(labels: Labels) -> list[tuple[float | None, str]]:
    """Each label's number and the rest of it. Without punctuation, "2 days" could be an amount, so it takes a run."""
    folded = [fold(label[:_LONGEST_LABEL]) for label in labels]
    found = {at: (float(m[1]), m[2]) for at, label in enumerate(folded) if (m := _NUMBERED.fullmatch(label))}
    loose = {at: (float(m[1]), m[2]) for at, label in enumerate(folded) if (m := _NUMBER_FIRST.fullmatch(label))}
    if any(not text for _, text in found.values()) or all(label.endswith(")") for label in folded):
        loose |= {at: (float(m[2]), m[1]) for at, label in enumerate(folded) if (m := _NUMBER_LAST.fullmatch(label))}
    run = sorted(number for number, _ in (loose | found).values())
    amounts = any(_UNIT.search(text) or _rate(folded[at]) for at, (_, text) in loose.items())
    if len(run) >= 3 and run[-2] - run[0] <= len(run) and not amounts:
        found = loose | found
    return [found.get(at, (None, label)) for at, label in enumerate(folded)]


def _rankings(texts: list[str], labels: Labels) -> Iterator[Ranking]:
    words = [_words(text) for text in texts]
    for at, ladder in enumerate(ladders()):
        top = len(ladder.rungs) - 1
        centre = top / 2 if ladder.two_sided else 0
        rungs = [_rungs(word).get(at) for word in words]
        yield Ranking([None if rung is None else rung - centre for rung in rungs], -centre, top - centre)
    yield Ranking([_rate(text) for text in texts], floor=0)
    amounts = _amounts([text or fold(label[:_LONGEST_LABEL]) for text, label in zip(texts, labels, strict=True)])
    if any(text and amount is not None for text, amount in zip(texts, amounts, strict=True)):
        yield Ranking(amounts)
    yield _two_sided(words)
    yield _one_sided(words)


@lru_cache(maxsize=4096)
def _words(label: str) -> str:
    """Plain, and without a leading code or a closing remark in brackets."""
    code = r"^[(\[]?[+-]?\d+[)\]]?\s*[-=:.、]?\s*(?=[^\W\d])"
    return plain(re.sub(rf"{code}|(?<=\w) [({{].*[)}}]$", "", fold(label[:_LONGEST_LABEL])))


@lru_cache(maxsize=4096)
def _rungs(words: str) -> dict[int, int]:
    """The lowest rung with these words, on each ladder that has one."""
    return {
        at: step
        for at, ladder in enumerate(ladders())
        for step, rung in reversed(list(enumerate(ladder.rungs)))
        if rung.fullmatch(words)
    }


@cache
def _rate_pattern() -> re.Pattern[str]:
    times, periods = ("|".join(map(re.escape, graded(kind))) for kind in ("times", "periods"))
    return re.compile(
        r"(?:(?P<less>less(?: often)? than)|(?P<more>more(?: often)? than)|(?P<nearly>almost|nearly)|about|at least)? ?"
        rf"(?:(?P<count>{times}|\d+(?= |-))(?:(?: ?- ?| to | or )(?:\d+|more))?(?: times?| days?)? )?"
        rf"(?:(?:a|per|every|each) ?)?(?P<period>{periods})(?: or (?:less|more)(?: often)?| or almost \w+ ?\w*)?"
    )


def _rate(label: str) -> float | None:
    """Times a year."""
    if label in _ZERO:
        return 0.0
    match = _rate_pattern().fullmatch(label.replace("_", " "))
    if match is None:
        return None
    count = match["count"] or "once"
    nudge = -_NUDGE if match["less"] or match["nearly"] else _NUDGE if match["more"] else 0
    return (graded("times").get(count) or float(count)) * graded("periods")[match["period"]] + nudge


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
    if start is None or not amounts or DATE.fullmatch(label) or not _AMOUNT.match(label, start.end()):
        return None
    (first, scale), (last, last_scale) = amounts[0], amounts[-1]
    # In "40-75k" the k holds for both ends.
    scale = scale or (last_scale if float(first) < float(last) else "")
    nudge = -_NUDGE if start[1] else _NUDGE if start[2] else 0
    return float(first) * {"": 1, "k": 1e3}.get(scale, 1e6) + nudge


def _split(label: str, modifiers: dict[str, float]) -> tuple[str, str]:
    """A label's modifier, which may lead or follow, and the rest. The longest modifiers come first."""
    label = label.removeprefix("i ")
    for modifier in modifiers:
        if label == modifier or label.startswith(f"{modifier} "):
            return modifier, label[len(modifier) + 1 :]
        if label.endswith(f" {modifier}"):
            return modifier, label[: -len(modifier) - 1]
    return "", label


def _two_sided(labels: list[str]) -> Ranking:
    """From "strongly disagree" through a midpoint to "strongly agree"."""
    strengths = graded("strengths")
    parts = [_split(label, strengths) for label in labels]
    poles = {pole for _, pole in parts}
    pairs = [pair for words in word_files() for pair in words.opposites]
    pairs += [(prefix + pole, pole) for pole in sorted(poles) if pole for prefix in ("dis", "un", "in", "im")]
    negative, positive = max(pairs, key=lambda pair: len(poles.intersection(pair)))
    signs = {negative: -1, positive: 1}
    ranks: Ranks = [
        0 if known("midpoints").fullmatch(label) else signs[pole] * (strengths[modifier] + 1) if pole in signs else None
        for label, (modifier, pole) in zip(labels, parts, strict=True)
    ]
    reach = max(strengths.values()) + 1
    return Ranking(ranks, -reach, reach)


def _one_sided(labels: list[str]) -> Ranking:
    """From "not at all useful" to "extremely useful". Stems are compared, so "comfortably" is "comfortable"."""
    intensities = graded("intensities")
    parts = [_split(label, intensities) for label in labels]
    stems = [rest[:6] for modifier, rest in parts if modifier and rest]
    stem = max(stems, key=stems.count, default="")
    ranks = [
        intensities[modifier] if rest[:6] in (stem, "") and label else None
        for label, (modifier, rest) in zip(labels, parts, strict=True)
    ]
    return Ranking(ranks, 0, max(intensities.values()))
