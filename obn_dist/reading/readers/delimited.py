"""CSV and its relatives, compressed or not."""

import csv
import io
import re
from collections import Counter
from itertools import islice

import charset_normalizer
import pyarrow as pa
import pyarrow.csv

from obn_dist.errors import InputError
from obn_dist.reading.readers.formats import Source, damaged
from obn_dist.reading.readers.header import FIRST_ROWS, answers_table, find_header, is_footnote
from obn_dist.reading.readers.packed import unpacked_bytes
from obn_dist.reading.table import MOST_ROWS, READ_AS_WESTERN, Table, check_shape
from obn_dist.survey.cells import BLANKS

_DELIMITERS = ",;\t|"
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
"""What Excel writes. A table of digits holds too few letters to tell further code pages apart."""
_HEAD_CHARACTERS = 2**21
_ROWS_PER_BLOCK = 2_000
"""Arrow pays for every column of every block, so a wide file needs large blocks."""


def read_delimited(source: Source) -> Table:
    text, notices = _decode(source)
    head = text[:_HEAD_CHARACTERS]
    if head.count("\0") > len(head) / 1000:
        raise InputError(
            f"{source.path} is mislabelled: it is not delimited text. If it holds another format, unpack it and "
            "give it that format's ending. If it is text, name its encoding with --encoding."
        )
    # The module's own limit is 131,072 characters in a cell.
    csv.field_size_limit(max(csv.field_size_limit(), _HEAD_CHARACTERS))
    lines = _first_lines(text)
    delimiter = max(_DELIMITERS, key=lambda candidate: _regularity(lines, candidate))
    if _is_spaced(lines, delimiter):
        text = re.sub(r" {2,}", " ", text).replace("\n ", "\n").replace(" \n", "\n").replace(" \r", "\r").strip(" ")
        lines, delimiter = _first_lines(text), " "
    reader = csv.reader(
        lines, delimiter=delimiter, skipinitialspace=True, escapechar="\\" if delimiter == " " else None
    )
    first_rows = [(row, reader.line_num) for row in islice(reader, FIRST_ROWS)]
    header = find_header([row for row, _ in first_rows], str(source.path))

    names = header.names
    width = Counter(len(row) for row, _ in first_rows[header.rows :] if row).most_common(1)
    if width and not any(names[width[0][0] :]) and not any(any(row[len(names) :]) for row, _ in first_rows):
        # Either the header or the rows end in spare delimiters.
        names = [*names, *[""] * width[0][0]][: width[0][0]]
    check_shape(0, len(names))
    above = "".join(lines[: first_rows[header.rows - 1][1]])
    body = pa.py_buffer(text.encode())[len(above.encode()) :]
    if not body.size:
        return Table(pa.table([[] for _ in names], names=names))
    layout = _Layout(source, text, delimiter, names, block=len(head) // len(lines) * _ROWS_PER_BLOCK)
    return answers_table(layout.parse(body, quoted=text.find('"', len(above)) >= 0), header, notices)


def _decode(source: Source) -> tuple[str, tuple[str, ...]]:
    content = unpacked_bytes(source.path)
    if source.encoding:
        try:
            return content.decode(source.encoding).removeprefix("\ufeff"), ()
        except (LookupError, UnicodeError) as error:
            raise InputError(
                f"{source.path} cannot be read as {source.encoding!r} ({error}). "
                "Give --encoding the right name, such as utf-8 or windows-1252, or leave it out."
            ) from None
    # The threshold is out of reach, since the library would take a table's punctuation for noise.
    match = charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS, threshold=100).best()
    if match is None:
        raise InputError(
            f"{source.path} is not text in UTF-8, UTF-16 or Windows-1252. If it is text, name its encoding "
            "with --encoding. If it holds another format, unpack it and give it that format's ending."
        )
    return str(match), (READ_AS_WESTERN,) if match.encoding == "cp1252" else ()


def _first_lines(text: str) -> list[str]:
    lines = io.StringIO(text[:_HEAD_CHARACTERS], newline="").readlines()
    return (lines[:-1] or lines) if len(text) > _HEAD_CHARACTERS else lines


def _is_spaced(lines: list[str], rival: str) -> bool:
    """Whether spaces part the cells, as R and Mplus write them. Commas below the header are then decimal ones."""
    stripped = [line.strip() for line in lines[:FIRST_ROWS] if line.strip()]
    if not stripped or " " not in stripped[0]:
        return False
    (rows, width), (rival_rows, rival_width) = _regularity(stripped, " "), _regularity(stripped, rival)
    if rows < 0.6 * len(stripped):
        return False
    return 2 * rival_rows < rows or (width >= rival_width and rival not in "".join(stripped[0].split('"')[::2]))


def _regularity(lines: list[str], delimiter: str) -> tuple[int, int]:
    """How many rows a delimiter splits into the same number of cells, and that number."""
    try:
        rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter == " ")
        widths = Counter(map(len, islice(rows, FIRST_ROWS)))
    except csv.Error:
        return -1, 0
    return max(((count, width) for width, count in widths.items() if width > 1), default=(0, 0))


class _Layout:
    def __init__(self, source: Source, text: str, delimiter: str, names: list[str], block: int) -> None:
        self.source, self.text, self.delimiter, self.names = source, text, delimiter, names
        self.block = min(max(block, 2**22), 2**27)
        self.uneven: pyarrow.csv.InvalidRow | None = None

    def parse(self, body: pa.Buffer, quoted: bool) -> pa.Table:
        """Only quoted cells can hold line breaks, and allowing for those slows the parser."""
        if not quoted and body.size > MOST_ROWS * len(self.names):
            check_shape(self.text.count("\n") - FIRST_ROWS, len(self.names))
        try:
            data = pyarrow.csv.read_csv(
                body,
                pyarrow.csv.ReadOptions(column_names=self.names, block_size=self.block),
                pyarrow.csv.ParseOptions(
                    delimiter=self.delimiter,
                    newlines_in_values=quoted,
                    # R's write.table puts a backslash before a quote within a text.
                    escape_char="\\" if self.delimiter == " " else False,
                    invalid_row_handler=self._judge,
                ),
                pyarrow.csv.ConvertOptions(
                    null_values=BLANKS,
                    true_values=[],
                    false_values=[],
                    decimal_point="," if self.delimiter == ";" else ".",
                ),
            )
        except pa.ArrowInvalid:
            if self.uneven is None:
                raise
            raise self._explain(self.uneven) from None
        # The parser lets an open quote swallow the rest of the file.
        last = str(data.column(-1)[-1].as_py()).replace('"', '""') if data.num_rows else ""
        if last and self.text.endswith(f'{self.delimiter}"{last}'):
            raise damaged(self.source.path, f"the quote before {last[:40]!r} is never closed")
        return data

    def _judge(self, row: "pyarrow.csv.InvalidRow") -> str:
        if not row.text.strip(f'{self.delimiter} \t"\x1a') or (row.actual_columns == 1 and is_footnote([row.text])):
            return "skip"
        self.uneven = self.uneven or row
        return "error"

    def _explain(self, row: "pyarrow.csv.InvalidRow") -> InputError:
        cells = f"{row.actual_columns} cells where the header has {row.expected_columns}"
        if row.actual_columns < row.expected_columns and self.text.rstrip("\r\n").endswith(f"\n{row.text}"):
            return damaged(self.source.path, f"its last line, {row.text[:40]!r}, has {cells}")
        starts = (self.text.find(f"\n{row.text}{end}") for end in ("\n", "\r", ""))
        line = self.text.count("\n", 0, next((start for start in starts if start >= 0), -1) + 1) + 1
        return InputError(
            f"Line {line} of {self.source.path} has {cells}: {row.text[:60]!r}. Correct or remove it. "
            f"Text that holds {self.delimiter!r} needs double quotes around it."
        )
