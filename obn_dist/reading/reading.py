"""How one column is read: which of its values are levels, in what order, and what is in doubt."""

import re
from bisect import bisect_right
from dataclasses import dataclass, field
from itertools import pairwise

from obn_dist.codebook import Entry
from obn_dist.errors import InputError
from obn_dist.reading.column import Column
from obn_dist.reading.limits import MOST_LEVELS
from obn_dist.reading.names import names_id, names_weight
from obn_dist.reading.off_scale import Tally
from obn_dist.reading.wording import is_non_answer
from obn_dist.survey.cells import identity, is_number
from obn_dist.survey.items import Level

MOST_UNASKED_LEVELS = 20
"""A column with more values is continuous or free text, unless a codebook lists them."""
MOST_RATING_LEVELS = 11
_MOST_SPELLINGS = 1_000
_LEAST_ROWS_TO_JUDGE = 8
_DATE = re.compile(r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}\b.*|\d{1,2}:\d\d(:\d\d)?( ?[ap]m)?", re.IGNORECASE)

IN_FILE = "declared in the file"
IN_CODEBOOK = "declared in the codebook"
IN_OPTION = "--missing-codes"
NO_ANSWER = "no answer"
OFF_SCALE = "off the scale"

ID = "an id"
WEIGHT = "continuous, and named like a weight"
CONTINUOUS = "continuous"
CONSTANT = "constant"


@dataclass(frozen=True)
class Step:
    """One level of a scale, and the file's values that count as it."""

    code: Level
    label: str
    values: tuple[Level, ...]


@dataclass(eq=False)
class Reading:
    column: Column
    entry: Entry
    answers: dict[Level, int] = field(default_factory=dict)
    """The count of each value that is not missing."""
    missing: dict[Level, str] = field(default_factory=dict)
    """Each value that counts as a gap, with the reason."""
    steps: list[Step] = field(default_factory=list)
    unfit: str = ""
    """Why the column cannot be an item."""
    doubt: str = ""
    """What a person must settle before it can be one."""
    suspects: tuple[Level, ...] = ()
    """The values in doubt, which may be missing codes."""

    @property
    def name(self) -> str:
        return self.entry.name or self.column.name

    @property
    def text(self) -> str:
        """The question. A renamed column's own name often is one."""
        if self.entry.text is not None:
            return self.entry.text
        return self.column.notes.text or (self.column.name if self.name != self.column.name else "")

    @property
    def declared(self) -> bool:
        return self.entry.levels is not None or self.entry.cut is not None

    @property
    def numbers(self) -> Tally:
        return {value: count for value, count in self.answers.items() if not isinstance(value, str)}

    @property
    def is_coded(self) -> bool:
        """Whether the answers are numbers, but for a stray word."""
        return sum(self.numbers.values()) >= 0.95 * sum(self.answers.values())

    def drop(self, value: Level, reason: str) -> None:
        self.missing[value] = reason
        del self.answers[value]

    def step(self, value: Level) -> Step:
        return Step(value, self.column.label(value), (value,))

    def count(self, step: Step) -> int:
        return sum(self.column.tally.get(value, 0) for value in step.values)


def read_column(column: Column, entry: Entry, missing_codes: tuple[str, ...]) -> Reading:
    """Set the declared gaps aside, apply the codebook, and rule out what can be no item."""
    reading = Reading(column, entry)
    if column.holds_dates or (column.distinct > _MOST_SPELLINGS and entry.cut is None):
        reading.unfit = "a date" if column.holds_dates else _kind_of_many(column, column.distinct, len(column))
        return reading

    reading.answers = dict(column.tally)
    listed = _listed_steps(reading)
    kept = {value for step in listed for value in step.values}
    own = {identity(code) for code in entry.missing or ()}
    general = {identity(code) for code in missing_codes} if entry.missing is None else set()
    for value in column.tally:
        if own and column.is_named(value, own):
            reading.drop(value, IN_CODEBOOK)
        elif value in kept:
            continue
        elif column.notes.declares_missing(value):
            reading.drop(value, IN_FILE)
        elif general and column.is_named(value, general):
            reading.drop(value, IN_OPTION)
        elif (value in column.notes.labels or isinstance(value, str)) and is_non_answer(column.label(value)):
            reading.drop(value, NO_ANSWER)

    if entry.cut is not None:
        reading.steps = _cut_steps(reading, entry.cut)
    elif entry.levels is not None:
        reading.steps = [
            Step(step.code, step.label, tuple(value for value in step.values if value not in reading.missing))
            for step in listed
        ]
    else:
        reading.unfit = _unfit(reading)
    return reading


def _listed_steps(reading: Reading) -> list[Step]:
    column = reading.column
    by_code = {identity(value): value for value in (*column.notes.labels, *column.tally)}

    def resolve(name: Level) -> list[Level]:
        key = identity(name)
        if key in by_code:
            return [by_code[key]]
        return [code for code, label in column.notes.labels.items() if identity(label) == key] or [name]

    steps, seen = [], set[Level]()
    for level in reading.entry.levels or ():
        values = [value for name in (level if isinstance(level, tuple) else (level,)) for value in resolve(name)]
        if twice := seen.intersection(values):
            raise InputError(f"The codebook lists {twice.pop()!r} twice in the levels of {column.name!r}. Keep one.")
        seen.update(values)
        steps.append(Step(values[0], " / ".join(dict.fromkeys(map(column.label, values))), tuple(values)))
    return steps


def _cut_steps(reading: Reading, cut: tuple[float, ...]) -> list[Step]:
    bins: list[list[Level]] = [[] for _ in range(len(cut) + 1)]
    for value in reading.numbers:
        bins[bisect_right(cut, value)].append(value)
    points = [f"{point:.12g}" for point in cut]
    inner = [f"{low} to under {high}" for low, high in pairwise(points)]
    labels = [f"under {points[0]}", *inner, f"{points[-1]} or more"]
    return [Step(at + 1, labels[at], tuple(values)) for at, values in enumerate(bins)]


def _unfit(reading: Reading) -> str:
    column, answers = reading.column, reading.answers
    if not answers:
        return "empty" if not column.tally else "only missing codes"
    if len(answers) == 1 and reading.entry.blank is None:
        return CONSTANT
    rows = sum(answers.values())
    asked = reading.entry.ordered is False or column.order or all(value in column.notes.labels for value in answers)
    ragged = sum(count for value, count in reading.numbers.items() if abs(value * 20 - round(value * 20)) > 1e-4)
    if (
        len(answers) > (MOST_LEVELS if asked else MOST_UNASKED_LEVELS)
        or (len(answers) == rows and (rows >= _LEAST_ROWS_TO_JUDGE or names_id(column.name)))
        or (not asked and 2 * ragged > rows and len(answers) > MOST_RATING_LEVELS)
        or (names_weight(column.name) and any(isinstance(value, float) for value in answers))
        or all(isinstance(value, str) and _DATE.fullmatch(value) for value in answers)
    ):
        return _kind_of_many(column, len(answers), rows)
    return ""


def _kind_of_many(column: Column, distinct: int, rows: int) -> str:
    examples = column.examples(200)
    texts = [value for value in examples if isinstance(value, str)]
    if 2 * sum(bool(_DATE.fullmatch(text)) for text in texts) > len(examples):
        return "a date"
    numeric = 2 * len(texts) <= len(examples)
    if numeric and names_weight(column.name):
        return WEIGHT
    whole = not any(isinstance(value, float) for value in examples if is_number(value))
    if names_id(column.name) or (distinct >= rows and whole and not any(" " in text for text in texts)):
        return ID
    return CONTINUOUS if numeric else "free text"
