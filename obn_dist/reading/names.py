"""What a column's name says about it."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cache, lru_cache

from obn_dist.errors import InputError, suggest
from obn_dist.reading.lexicon import known, plain
from obn_dist.survey.cells import fold

_MOST_WORDS = 3
"""A longer name is a question, which may mention a school or an age without being one."""
_PREFIX = re.compile(r"(.+?)\s*(?:_|\.(?=\S)|: |\[| - )")


@lru_cache(maxsize=4096)
def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


def has_word(name: str, kind: str) -> bool:
    """`kind` is one of the lists in words/columns.toml."""
    words = _words(name)
    return len(words) <= _MOST_WORDS and any(map(known(kind).fullmatch, words))


@cache
def _within_text(kind: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{known(kind).pattern})\b")


def mentions(text: str, kind: str) -> bool:
    return bool(text) and _within_text(kind).search(plain(text)) is not None


def names_id(name: str) -> bool:
    return has_word(name, "ids") or re.fullmatch(r"column \d+", name) is not None


def names_person(name: str) -> bool:
    return known("person_ids").fullmatch(plain(name)) is not None


def names_weight(name: str, question: str) -> bool:
    return has_word(name, "weights") or mentions(question, "weight_questions")


def names_background(name: str) -> bool:
    return has_word(name, "background")


@lru_cache(maxsize=4096)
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


def chosen(wanted: Sequence[str], aliases: Mapping[str, str], option: str) -> tuple[set[str], set[str]]:
    """The columns that an option's names and globs match, and those of them that it names one by one."""
    matched, named = set[str](), set[str]()
    for text in rejoined(wanted, aliases):
        columns = {aliases[name] for name in matching(text, aliases)}
        if not columns:
            raise unknown_column(text, aliases, option)
        matched |= columns
        if text in aliases or not set(text) & set("*?["):
            named |= columns
    return matched, named


def unknown_column(wanted: str, names: Collection[str], place: str) -> InputError:
    return InputError(
        f"{place} names {wanted!r}, but the data have no such column.{suggest(wanted, names)} "
        "'obn inspect' lists the columns."
    )
