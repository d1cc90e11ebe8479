"""SPSS, Stata and SAS files, with their labels and declared missing codes."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyreadstat

from obn_dist.errors import InputError
from obn_dist.reading.readers.formats import Source, damaged
from obn_dist.reading.table import Notes, Table, check_shape, to_arrow
from obn_dist.survey.cells import read_cell, tidy

_CARD = 80
"""A transport file is written in records of this many bytes, and its last is padded with spaces."""


def read_spss(source: Source) -> Table:
    return _table(*_read(pyreadstat.read_sav, source, user_missing=True))


def read_stata(source: Source) -> Table:
    return _table(*_read(pyreadstat.read_dta, source))


def sas_catalog(data: Path) -> Path | None:
    """SAS keeps value labels in a file of their own."""
    return next(
        (path for path in (data.with_suffix(".sas7bcat"), data.with_name("formats.sas7bcat")) if path.is_file()), None
    )


def read_sas(source: Source) -> Table:
    frame, about = _read(pyreadstat.read_sas7bdat, source)
    if catalog := sas_catalog(source.path):
        # Given the catalog itself, read_sas7bdat would replace the codes by their labels.
        formats = _formats(catalog, source.encoding)
        about.variable_value_labels = {
            name: formats.get(_format_name(used), {}) for name, used in about.variable_to_label.items()
        }
    return _table(frame, about)


def _formats(catalog: Path, encoding: str | None) -> dict[str, dict[Any, str]]:
    try:
        _, about = pyreadstat.read_sas7bcat(catalog, encoding=encoding)
    except (pyreadstat.ReadstatError, UnicodeError) as error:
        raise InputError(
            f"The value labels in {catalog} cannot be read ({error}). Name their encoding with --encoding, "
            "or move that file away to use the bare codes."
        ) from None
    return {_format_name(name): labels for name, labels in about.value_labels.items()}


def _format_name(spelling: str) -> str:
    """Without the width in AGREE8. A name itself never ends in a digit."""
    return spelling.upper().rstrip("0123456789.")


def read_transport(source: Source) -> Table:
    frame, about = _read(pyreadstat.read_xport, source)
    # The format states no number of rows, so only a broken last row shows that the file was cut.
    content = source.path.read_bytes()
    rows = len(content) - content.index(b"HEADER RECORD*******OBS") - _CARD
    rest = rows % sum(about.variable_storage_width.values())
    if len(content) % _CARD or content[len(content) - rest :].strip(b" \0"):
        raise damaged(source.path, "it ends within a row")
    return _table(frame, about)


def _read(read: Callable[..., Any], source: Source, **options: Any) -> tuple[Any, Any]:
    try:
        _, about = read(source.path, metadataonly=True, encoding=source.encoding)
        check_shape(about.number_rows or 0, about.number_columns)
        return read(source.path, encoding=source.encoding, **options)
    except (pyreadstat.ReadstatError, UnicodeError) as error:
        if isinstance(error, UnicodeError) or "encoding" in str(error) or "character set" in str(error):
            raise InputError(
                f"The text in {source.path} cannot be decoded ({error}). Name its encoding, "
                "as in --encoding windows-1252."
            ) from None
        raise


def _table(frame: Any, about: Any) -> Table:
    def notes(name: str) -> Notes:
        labels = {read_cell(code): tidy(label) for code, label in about.variable_value_labels.get(name, {}).items()}
        return Notes(
            text=tidy(about.column_names_to_labels.get(name) or ""),
            labels={code: label for code, label in labels.items() if code is not None and label},
            missing=tuple((bound(span["lo"]), bound(span["hi"])) for span in about.missing_ranges.get(name, ())),
        )

    def bound(value: Any) -> Any:
        return value if (read := read_cell(value)) is None or not isinstance(value, str) else read

    return Table(to_arrow(frame), {at: notes(name) for at, name in enumerate(frame.columns)})
