"""The word lists in `words/`, and a user's own, as patterns over plain text."""

import os
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from obn_dist.documents import read_document
from obn_dist.errors import InputError
from obn_dist.survey.cells import fold

OWN_WORDS = "OBN_WORDS"
"""The environment variable that names a user's own word file."""

_NOT_SPELLED = str.maketrans({"'": "", "/": " or ", "_": " ", "-": " "})


def _bare(text: str) -> str:
    text = fold(text)
    if not text.isascii():
        text = "".join(letter for letter in unicodedata.normalize("NFKD", text) if not unicodedata.combining(letter))
    return text.translate(_NOT_SPELLED)


def plain(text: str) -> str:
    """In lower case, without accents and punctuation. A slash is an "or"."""
    return " ".join(re.sub(r"\W", " ", _bare(text)).split())


def _as_pattern(entry: str) -> str:
    return _bare(entry) if set(entry) & set("|*?[\\(") else plain(entry)


_Pattern = Annotated[str, AfterValidator(_as_pattern)]
_Rungs = Annotated[list[_Pattern], Field(min_length=2)]


class Words(BaseModel):
    """One word file, or all of them together. The files themselves explain the lists."""

    model_config = ConfigDict(extra="forbid")

    non_answers: list[_Pattern] = []
    hesitant: list[_Pattern] = []
    denied_stems: list[_Pattern] = []
    other_choices: list[_Pattern] = []
    scales: dict[str, _Rungs] = {}
    two_sided_scales: dict[str, _Rungs] = {}
    midpoints: list[_Pattern] = []
    opposites: list[tuple[str, str]] = []
    strengths: list[list[str]] = []
    intensities: list[list[str]] = []
    times: dict[str, float] = {}
    periods: dict[str, float] = {}
    ids: list[_Pattern] = []
    weights: list[_Pattern] = []
    background: list[_Pattern] = []
    categories: list[_Pattern] = []
    covariates: list[_Pattern] = []
    topics: list[_Pattern] = []
    places: list[_Pattern] = []
    occasions: list[_Pattern] = []
    durations: list[_Pattern] = []
    person_ids: list[_Pattern] = []
    bookkeeping: list[_Pattern] = []
    background_boxes: list[_Pattern] = []
    weight_questions: list[_Pattern] = []
    false_rows: dict[str, list[_Pattern]] = {}


@dataclass(frozen=True)
class Ladder:
    """A whole scale, lowest first. Any rung may be unused, and words whose order people dispute share one."""

    rungs: tuple[re.Pattern[str], ...]
    two_sided: bool


@cache
def word_files() -> list[Words]:
    paths = sorted(Path(__file__).with_name("words").glob("*.toml"))
    paths += [Path(own).expanduser() for own in [os.environ.get(OWN_WORDS)] if own]
    return [read_document(path, Words, "word file", "See 'Your own words' in the manual.") for path in paths]


def any_of(patterns: Iterable[str]) -> re.Pattern[str]:
    try:
        return re.compile("|".join(patterns))
    except re.error as error:
        raise InputError(f"A pattern in the word file that {OWN_WORDS} names is not valid: {error.msg}.") from None


@cache
def known(kind: str) -> re.Pattern[str]:
    """Matches the entries of one of the lists of `Words`, in any language."""
    return any_of(pattern for words in word_files() for pattern in getattr(words, kind))


@cache
def ladders() -> list[Ladder]:
    return [
        Ladder(tuple(any_of([rung]) for rung in rungs), two_sided)
        for words in word_files()
        for two_sided, scales in ((True, words.two_sided_scales), (False, words.scales))
        for rungs in scales.values()
    ]


@cache
def graded(kind: str) -> dict[str, float]:
    """The number that goes with each of the `times` or `periods`, or the place of the `strengths` or `intensities`."""
    grades: dict[str, float] = {}
    for entries in (getattr(words, kind) for words in word_files()):
        grades |= entries if isinstance(entries, dict) else {one: at for at, row in enumerate(entries) for one in row}
    return dict(sorted(grades.items(), key=lambda pair: -len(pair[0])))
