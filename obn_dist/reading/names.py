"""What a column's name says about it."""

import re
from collections.abc import Collection, Iterator, Sequence
from fnmatch import fnmatchcase

from obn_dist.errors import InputError, suggest
from obn_dist.survey.cells import fold

_ID = re.compile(r"id|ids|uuid|seqn|caseid|respid|userid|responseid|serial|index|unnamed")
_WEIGHT = re.compile(r"\w*(weights?|wgt|wght)\w*|wt\w*|\w*wt|pw|gewicht")
_BACKGROUND = re.compile(
    r"id|age|agegroup|sex|gender|race|ethnic\w*|edu|educ|education|marital|relationship|relation|religion|party"
    r"|partyid|vote|region|country|cnt|state|county|city|district|nationality|language|occupation|employment"
    r"|industry|department|cluster|psu|stratum|strata|site|school|class|centre|center|clinic|hospital|household"
    r"|interviewer|wave|year|month|cohort|arm|group|condition|version|mode|status|finished|progress|consent"
)
_MOST_WORDS = 3
"""A longer name is a question, which may mention a school or an age without being one."""
_PREFIX = re.compile(r"(.+?)\s*(?:_|\.(?=\S)|: |\[| - )")


def _has_word(name: str, pattern: re.Pattern[str]) -> bool:
    words = [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]
    return len(words) <= _MOST_WORDS and any(map(pattern.fullmatch, words))


def names_id(name: str) -> bool:
    return _has_word(name, _ID) or re.fullmatch(r"column \d+", name) is not None


def names_weight(name: str) -> bool:
    return _has_word(name, _WEIGHT)


def names_background(name: str) -> bool:
    return _has_word(name, _BACKGROUND)


def stem(name: str) -> str:
    """What the names in a battery share: Q2 of Q2_10 and of Q2b, DPQ of DPQ010, phq of phq_sleep."""
    numbered = re.fullmatch(r"(\S*?\D)\d+[_.]?[rR]?", name) or re.fullmatch(r"(\S*\d)[_.]?[a-z]", name)
    match = numbered or _PREFIX.match(name) or re.match(r"([^\W\d]+)\d+[. ]", name)
    return re.sub(r"(?<=\d)[A-Za-z]$", "", match[1].rstrip("_.-")) if match else ""


def pattern(name: str) -> str:
    """Equal for names that differ only in their numbers, such as c82cop1 and c83cop2."""
    return re.sub(r"\d+", "#", name) if re.search(r"\d", name) else ""


def matching(wanted: str, names: Collection[str]) -> list[str]:
    """The column of that name, or else those that it matches as a glob."""
    if wanted in names:
        return [wanted]
    return [name for name in names if fnmatchcase(name, wanted)] or [
        name for name in names if fold(name) == fold(wanted)
    ]


def rejoined(parts: Sequence[str], names: Collection[str]) -> Iterator[str]:
    """A comma-separated list, in which a name that holds commas itself is whole again."""
    split = {tuple(part.strip() for part in name.split(",")): name for name in names if "," in name}
    at = 0
    while at < len(parts):
        pieces = max((key for key in split if key == tuple(parts[at : at + len(key)])), key=len, default=None)
        yield split[pieces] if pieces else parts[at]
        at += len(pieces) if pieces else 1


def unknown_column(wanted: str, names: Collection[str], place: str) -> InputError:
    return InputError(
        f"{place} names {wanted!r}, but the data have no such column.{suggest(wanted, names)} "
        "'obn inspect' lists the columns."
    )
