"""What one cell means, however it was typed."""

import math
import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

Level = int | float | str
"""A level as the file codes it. Whole numbers are integers."""

BLANKS = ("", "NA", "NaN", "nan", "NULL", "null", "<NA>", ".", "#N/A", "#NULL!")
"""How programs write an empty cell. "None" is not among them: it is an answer."""

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_ONE_GROUP = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_SPELLINGS = (
    # 1,234 is left as text: alone, its comma could mean either.
    (re.compile(r"[+-]?(?![1-9]\d{0,2},\d{3}$)\d*,\d+([eE][+-]?\d+)?"), "", ","),
    (re.compile(r"[+-]?\d{1,3}((,\d{3})+\.\d+|(,\d{3}){2,})"), ",", "."),
    (re.compile(r"[+-]?\d{1,3}((\.\d{3})+,\d+|(\.\d{3}){2,})"), ".", ","),
    (re.compile(r"[+-]?\d{1,3}([ ']\d{3})+([.,]\d+)?"), " '", ","),
)
"""Other ways to write a number: the pattern, its thousands separators and its decimal mark."""

_PUNCTUATION = str.maketrans("’‘`´–—−", "''''---")
_ROUNDING_NOISE = 1e-9
_LONGEST_NUMBER = 100


def read_cell(cell: Any) -> Level | None:
    """A number if the cell is one, None if it is empty, and otherwise text with tidy spaces."""
    if isinstance(cell, bool):
        return str(cell)
    if cell is None or isinstance(cell, int):
        return cell
    if isinstance(cell, float | Decimal):
        return _tidy_number(float(cell))
    text = tidy(str(cell))
    if text in BLANKS:
        return None
    if len(text) > _LONGEST_NUMBER:
        return text
    spelled = text.translate(_PUNCTUATION)
    for pattern, thousands, decimal in _SPELLINGS:
        if pattern.fullmatch(spelled):
            spelled = spelled.translate(str.maketrans(decimal, ".", thousands))
            break
    if not _NUMBER.fullmatch(spelled):
        return text
    # A long id would lose digits as a float.
    return int(spelled) if spelled.isdigit() and len(spelled) < 40 else _tidy_number(float(spelled))


def read_cells(cells: Sequence[Any]) -> list[Level | None]:
    """A column's distinct cells. Its other numbers tell whether the mark in 1,234 or 1.234 is a decimal one."""
    values = [read_cell(cell) for cell in cells]
    texts = {at: cell.strip() for at, cell in enumerate(cells) if isinstance(cell, str)}
    unclear = {at: text for at, text in texts.items() if _ONE_GROUP.fullmatch(text)}
    if not unclear:
        return values
    clear = [(text, values[at]) for at, text in texts.items() if at not in unclear and is_number(values[at])]
    decimals = {max(",.", key=text.rfind) for text, value in clear if isinstance(value, float) and "e" not in text}
    for at, text in unclear.items():
        mark = text[-4]
        if decimals == {mark}:
            values[at] = read_cell(float(text.replace(",", ".")))
        elif len(decimals) == 1 or (mark == "," and not clear):
            values[at] = int(text.replace(mark, ""))
        elif mark == "," or any(text.isdigit() and len(text) == 3 for text, _ in clear):
            values[at] = text
    return values


def _tidy_number(number: float) -> Level | None:
    if not math.isfinite(number):
        return None if math.isnan(number) else str(number)
    # pandas reads a SAS zero as 5.4e-79.
    return round(number) if abs(number - round(number)) < _ROUNDING_NOISE else number


def tidy(text: str) -> str:
    """With single spaces, and each accent in one Unicode form."""
    return " ".join(unicodedata.normalize("NFC", text).replace("\u200b", "").replace("\ufeff", "").split())


def fold(text: str) -> str:
    """Equal for texts that differ only in capitals, spaces or the style of quotes and dashes."""
    return tidy(text).translate(_PUNCTUATION).casefold()


def identity(cell: Any) -> Level | None:
    """Equal for cells that hold the same answer."""
    value = read_cell(cell)
    return fold(value) if isinstance(value, str) else value


def is_number(value: Level | None) -> bool:
    return isinstance(value, int | float)
