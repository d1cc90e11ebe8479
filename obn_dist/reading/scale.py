"""A column's scale: which of its values are answers and which are gaps, and whether it can be an item at all."""

import re
from bisect import bisect_right
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from obn_dist.arrays import GAP
from obn_dist.codebook import Declaration
from obn_dist.errors import InputError
from obn_dist.reading.column import Column
from obn_dist.reading.grid import grid
from obn_dist.reading.names import names_id, names_weight
from obn_dist.reading.off_scale import Counts
from obn_dist.reading.table import MOST_LEVELS
from obn_dist.reading.wording import DATE, is_non_answer
from obn_dist.survey.cells import BLANKS, Level, identity, is_number

MOST_UNASKED_LEVELS = 20
"""A column with more values is continuous or free text, unless a codebook lists them."""
MOST_RATING_LEVELS = 11
_MOST_SPELLINGS = 1_000
_LONGEST_ANSWER = 1_000
_LEAST_ROWS_TO_JUDGE = 8

IN_FILE = "declared in the file"
IN_CODEBOOK = "declared in the codebook"
IN_OPTION = "--missing-codes"
NO_ANSWER = "no answer"
OFF_SCALE = "off the scale"

ID = "an id"
WEIGHT = "continuous, and named like a weight"
CONTINUOUS = "continuous"
CONSTANT = "constant"
FREE_TEXT = "free text"


@dataclass(frozen=True)
class Step:
    """One level of a scale, and the file's values that count as it."""

    code: Level
    label: str
    values: tuple[Level, ...]


@dataclass(eq=False)
class Scale:
    column: Column
    declaration: Declaration
    answers: dict[Level, int] = field(default_factory=dict)
    """The count of each value that is not missing."""
    missing: dict[Level, str] = field(default_factory=dict)
    """Each value that counts as a gap, with the reason."""
    steps: list[Step] = field(default_factory=list)
    """Lowest first, before the codebook's `labels` and `reverse`."""
    unfit: str = ""
    """Why the column cannot be an item."""
    unplaced: tuple[Level, ...] = ()
    """The answers that are on no step, and may be missing codes."""
    guessed: bool = False
    """Whether neither the file, nor the words, nor the codebook gave the steps their order."""
    covariate: bool = False

    @property
    def name(self) -> str:
        return self.declaration.name or self.column.name

    @property
    def text(self) -> str:
        """The question. A renamed column's own name often is one."""
        if self.declaration.text is not None:
            return self.declaration.text
        return self.column.notes.text or (self.column.name if self.name != self.column.name else "")

    @property
    def declared(self) -> bool:
        return self.declaration.levels is not None or self.is_measured

    @property
    def continuous(self) -> bool:
        return bool(self.declaration.continuous)

    @property
    def is_measured(self) -> bool:
        """Whether its steps were made from numbers, by a cut or as a grid."""
        return self.continuous or self.declaration.cut is not None

    @property
    def is_described(self) -> bool:
        """Whether the codebook says how to read the column, and so asks for it."""
        return self.declared or self.declaration.ordered is not None or self.declaration.blank is not None

    @property
    def is_ordered(self) -> bool:
        return not self.guessed and self.declaration.ordered is not False

    @property
    def has_words(self) -> bool:
        return bool(self.column.notes.labels) or len(self.numbers) < len(self.answers)

    @property
    def numbers(self) -> Counts:
        return {value: count for value, count in self.answers.items() if not isinstance(value, str)}

    @property
    def is_coded(self) -> bool:
        """Whether the answers are numbers, but for a stray word."""
        return sum(self.numbers.values()) >= 0.95 * sum(self.answers.values())

    @property
    def final_steps(self) -> list[Step]:
        steps, labels = self.steps, self.declaration.labels
        if labels is not None and len(labels) == len(steps):
            steps = [replace(step, label=label) for step, label in zip(steps, labels, strict=True)]
        return steps[::-1] if self.declaration.reverse else steps

    @property
    def levels(self) -> list[Step]:
        return [step for step in self.final_steps if self.count(step) or self.takes_blanks(step)]

    def takes_blanks(self, step: Step) -> bool:
        blank = self.declaration.blank
        return blank is not None and any(self.column.is_named(value, {identity(blank)}) for value in step.values)

    def codes(self, rows: Any = slice(None)) -> NDArray[np.int8]:
        """Positions in `levels`. Empty cells are gaps, whatever the codebook says of them."""
        positions = {value: at for at, step in enumerate(self.levels) for value in step.values}
        return self.column.recode(lambda value: GAP if value is None else positions.get(value, GAP), rows)

    def drop(self, value: Level, reason: str) -> None:
        self.missing[value] = reason
        del self.answers[value]

    def restore(self, value: Level) -> None:
        del self.missing[value]
        self.answers[value] = self.column.counts[value]

    def step(self, value: Level) -> Step:
        return Step(value, self.column.label(value), (value,))

    def count(self, step: Step) -> int:
        counts, values = self.column.counts, step.values
        return counts.get(values[0], 0) if len(values) == 1 else sum(counts.get(value, 0) for value in values)


def read_scale(column: Column, declaration: Declaration, missing_codes: tuple[str, ...]) -> Scale:
    """Set the declared gaps aside, apply the codebook, and rule out what can be no item."""
    scale = Scale(column, declaration)
    _spare_listed_blanks(scale)
    if column.holds_dates or (column.distinct > _MOST_SPELLINGS and not scale.is_measured):
        scale.unfit = "a date" if column.holds_dates else _kind_of_many(column, column.distinct, len(column))
        return scale

    scale.answers = dict(column.counts)
    listed = _listed_steps(scale)
    kept = {value for step in listed for value in step.values}
    own = {identity(code) for code in declaration.missing or ()}
    general = {identity(code) for code in missing_codes} if declaration.missing is None else set()
    for value in column.counts:
        if own and column.is_named(value, own):
            scale.drop(value, IN_CODEBOOK)
        elif value in kept:
            continue
        elif column.notes.declares_missing(value):
            scale.drop(value, IN_FILE)
        elif general and column.is_named(value, general):
            scale.drop(value, IN_OPTION)
        elif (value in column.notes.labels or isinstance(value, str)) and is_non_answer(column.label(value)):
            scale.drop(value, NO_ANSWER)

    if len(scale.answers) == 1:
        # The 0 of a yes/no question is its no, whatever it means in the scales beside it.
        pair = next(
            (pair for pair in ({0, 1}, {1, 2}) if pair.issuperset(scale.answers) and pair <= column.counts.keys()),
            set(),
        )
        for value in pair.intersection(scale.missing):
            if scale.missing[value] == IN_OPTION:
                scale.restore(value)

    if scale.continuous:
        scale.steps = _grid_steps(scale)
    elif declaration.cut is not None:
        scale.steps = _cut_steps(scale, declaration.cut)
    elif declaration.levels is not None:
        scale.steps = [
            Step(step.code, step.label, tuple(value for value in step.values if value not in scale.missing))
            for step in listed
        ]
    else:
        scale.unfit = _unfit(scale)
    return scale


def _spare_listed_blanks(scale: Scale) -> None:
    """NA is North America or Namibia where the codebook lists it as a level."""
    column, declaration = scale.column, scale.declaration
    names = (name for level in declaration.levels or () for name in (level if isinstance(level, tuple) else (level,)))
    column.spared = {name for name in names if isinstance(name, str) and name and name in BLANKS}
    if column.spared and column.holds_numbers and declaration.blank is None and (column.keys() < 0).any():
        name = min(column.spared)
        raise InputError(
            f"{name!r} cannot be a level of {column.name!r}: among numbers, it cannot be told from an empty cell. "
            f'To count every empty cell as that level, add blank = "{name}" to the codebook.'
        )


def _listed_steps(scale: Scale) -> list[Step]:
    column = scale.column
    by_code = {identity(value): value for value in (*column.notes.labels, *column.counts)}

    def resolve(name: Level) -> list[Level]:
        key = identity(name)
        if key in by_code:
            return [by_code[key]]
        return [code for code, label in column.notes.labels.items() if identity(label) == key] or [name]

    steps, seen = [], set[Level]()
    for level in scale.declaration.levels or ():
        values = [value for name in (level if isinstance(level, tuple) else (level,)) for value in resolve(name)]
        if twice := seen.intersection(values):
            raise InputError(f"The codebook lists {twice.pop()!r} twice in the levels of {column.name!r}. Keep one.")
        seen.update(values)
        steps.append(Step(values[0], " / ".join(dict.fromkeys(map(column.label, values))), tuple(values)))
    return steps


def _grid_steps(scale: Scale) -> list[Step]:
    own, numbers = scale.declaration, scale.numbers
    if own.reverse or own.labels or own.ordered is False or not scale.is_coded:
        raise InputError(
            f"{scale.column.name!r} is read as continuous, so it must hold numbers, and the codebook cannot "
            "reverse or label it, or call it unordered. Give it levels or a cut instead."
        )
    # The 7 and 9 that mean no answer to the items are ordinary values of their total.
    low, high = min(numbers, default=0), max(numbers, default=0)
    for value, reason in list(scale.missing.items()):
        if reason == IN_OPTION and not isinstance(value, str) and low < value < high:
            scale.restore(value)
    return [Step(value, str(value), cell) for value, cell in grid(scale.numbers).items()]


def _cut_steps(scale: Scale, cut: tuple[float, ...]) -> list[Step]:
    bins: list[list[Level]] = [[] for _ in range(len(cut) + 1)]
    for value in scale.numbers:
        bins[bisect_right(cut, value)].append(value)
    points = [f"{point:.12g}" for point in cut]
    inner = [f"{low} to under {high}" for low, high in pairwise(points)]
    labels = [f"under {points[0]}", *inner, f"{points[-1]} or more"]
    return [Step(at + 1, labels[at], tuple(values)) for at, values in enumerate(bins)]


def _unfit(scale: Scale) -> str:
    column, answers = scale.column, scale.answers
    if not answers:
        return "empty" if not column.counts else "only missing codes"
    if len(answers) == 1 and scale.declaration.blank is None:
        return CONSTANT
    rows = sum(answers.values())
    if any(isinstance(value, str) and len(value) > _LONGEST_ANSWER for value in answers):
        return FREE_TEXT
    if _lists_several(answers) and not column.notes.labels and scale.declaration.ordered is None:
        return "several answers in one cell"
    asked = scale.declaration.ordered is False or column.order or all(value in column.notes.labels for value in answers)
    ragged = sum(count for value, count in scale.numbers.items() if abs(value * 20 - round(value * 20)) > 1e-4)
    if (
        len(answers) > (MOST_LEVELS if asked else MOST_UNASKED_LEVELS)
        or (len(answers) == rows and (rows >= _LEAST_ROWS_TO_JUDGE or names_id(column.name)))
        or (not asked and 2 * ragged > rows and len(answers) > MOST_RATING_LEVELS)
        or (any(isinstance(value, float) for value in answers) and names_weight(column.name, column.notes.text))
        or all(isinstance(value, str) and DATE.fullmatch(value) for value in answers)
    ):
        return _kind_of_many(column, len(answers), rows)
    return ""


def _lists_several(answers: dict[Level, int]) -> bool:
    """As "Bus,Car" or "1,3" do, which a file with decimal commas turns into 1.3. A rare one is a slip of the pen."""
    whole = {value for value in answers if isinstance(value, int)}
    if len(whole) == len(answers):
        return False
    parts = {value: re.split(r"\s*[,;|]\s*|(?<=\d)[. ](?=\d)", str(value)) for value in answers if value not in whole}
    singles = {
        *map(str, range(1, min(max(whole, default=0), 50) + 3)),
        *(own[0] for own in parts.values() if len(own) == 1),
    }
    lists = {value: own for value, own in parts.items() if 1 < len(own) == len(set(own)) and singles.issuperset(own)}
    fractions = [value for value in parts if isinstance(value, float)]
    if any(value not in lists or int(parts[value][0]) > int(parts[value][1]) for value in fractions):
        return False
    if (
        fractions
        and len(lists) == len(fractions)
        and (all(value % 1 == 0.5 for value in fractions) or (len(lists) < 2 < len(whole)))
    ):
        return False
    return 20 * sum(answers[value] for value in lists) >= sum(answers.values())


def _kind_of_many(column: Column, distinct: int, rows: int) -> str:
    examples = column.examples(200)
    texts = [value for value in examples if isinstance(value, str)]
    if 2 * sum(bool(DATE.fullmatch(text)) for text in texts) > len(examples):
        return "a date"
    numeric = 2 * len(texts) <= len(examples)
    if numeric and names_weight(column.name, column.notes.text):
        return WEIGHT
    whole = not any(isinstance(value, float) for value in examples if is_number(value))
    if names_id(column.name) or (distinct >= rows and whole and not any(" " in text for text in texts)):
        return ID
    return CONTINUOUS if numeric else FREE_TEXT
