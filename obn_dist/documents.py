"""The small files that users write: constraints, edge lists, and any TOML or JSON document."""

import csv
import json
import tomllib
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from obn_dist.errors import InputError, explain

Model = TypeVar("Model", bound=BaseModel)


def parse_document(text: str, model: type[Model], title: str, remedy: str, is_json: bool = False) -> Model:
    """`remedy` says how to write one."""
    try:
        return model.model_validate(json.loads(text) if is_json else _toml(text))
    except ValidationError as error:
        raise InputError(f"The {title} is not valid: {explain(error)} {remedy}") from None
    except ValueError as error:
        raise InputError(f"The {title} is not valid {'JSON' if is_json else 'TOML'}: {error}. {remedy}") from None


def _toml(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        # Lines pasted from a web page or a word processor bring no-break spaces, which nobody can see.
        return tomllib.loads(text.replace("\xa0", " ").replace("\u202f", " "))


def read_document(path: Path, model: type[Model], title: str, remedy: str) -> Model:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read the {title} {path}: {error.strerror}. Check the path.") from None
    except UnicodeError:
        raise InputError(f"The {title} {path} is not UTF-8 text. Save it as plain text in UTF-8.") from None
    return parse_document(text, model, f"{title} {path}", remedy, path.suffix.lower() == ".json")


class Constraints(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    ordering: tuple[tuple[str, ...], ...] = ()
    """Tiers, earliest first. No edge may point to an earlier tier; unlisted items are free."""
    forbidden: tuple[tuple[str, str], ...] = ()
    required: tuple[tuple[str, str], ...] = ()


def read_constraints(path: str | Path) -> Constraints:
    remedy = (
        "Write TOML, or JSON in a .json file, with 'ordering' (a list of lists of names), "
        "'forbidden' and 'required' (lists of [from, to])."
    )
    return read_document(Path(path), Constraints, "constraints file", remedy)


_REMEDY = "Write a UTF-8 CSV file with the columns 'from' and 'to', one edge a line."


def read_edge_list(path: str | PathLike[str]) -> tuple[tuple[str, str], ...]:
    """The distinct (from, to) pairs, in the file's order. Other columns are ignored."""
    try:
        with Path(path).open(encoding="utf-8-sig", newline="") as file:
            header, *lines = list(csv.reader(file, skipinitialspace=True)) or [[]]
    except OSError as error:
        raise InputError(f"Cannot read the edge list {path}: {error.strerror}. Check the path.") from None
    except (UnicodeError, csv.Error) as error:
        raise InputError(f"Cannot read the edge list {path}: {error}. {_REMEDY}") from None

    columns = [name.strip().casefold() for name in header]
    if not {"from", "to"} <= set(columns):
        raise InputError(f"The edge list {path} lacks the header 'from,to'. {_REMEDY}")
    edges = []
    for number, line in enumerate(lines, start=2):
        cells = dict(zip(columns, (cell.strip() for cell in line), strict=False))
        if cells.get("from") and cells.get("to"):
            edges.append((cells["from"], cells["to"]))
        elif any(cells.values()):
            raise InputError(f"Line {number} of the edge list {path} lacks one end of its edge. {_REMEDY}")
    return tuple(dict.fromkeys(edges))
