"""What a user declares about a survey's columns, and its TOML form."""

from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_serializer, model_validator

from obn_dist.documents import parse_document, read_document

FORMAT_VERSION = 1
_LATER_KEYS = ("covariate", "continuous")

Value = int | float | str
"""A code or a label."""


class Declaration(BaseModel):
    """The declarations for one column. Whatever is left unsaid is read from the file."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    also: tuple[str, ...] = ()
    """Further columns that these declarations hold for."""
    use: bool | None = None
    name: str | None = Field(None, min_length=1)
    text: str | None = None
    group: str | None = None
    levels: tuple[Value | tuple[Value, ...], ...] | None = None
    """Lowest first. The values of an inner list are merged into one level."""
    cut: tuple[int | float, ...] | None = Field(None, min_length=1)
    """The number at which each level after the first starts."""
    labels: tuple[str, ...] | None = None
    missing: tuple[Value, ...] | None = None
    blank: Value | None = None
    """The level that an empty cell stands for."""
    impute: bool | None = None
    """True to impute an item although it was skipped by design."""
    reverse: bool | None = None
    ordered: bool | None = None
    covariate: bool | None = None
    continuous: bool | None = None
    confirmed: bool | None = None
    """False marks `levels` as a proposal, which no analysis will use."""

    @field_validator("also", "levels", "cut", "labels", "missing", mode="before")
    @classmethod
    def _require_list(cls, value: Any) -> Any:
        if isinstance(value, Value):
            raise ValueError("write a list in square brackets")
        return value

    @model_serializer(mode="wrap")
    def _as_in_format_1(self, write: Callable[[Self], dict[str, Any]]) -> dict[str, Any]:
        """The later keys stand only where they are set, so that stored settings stay equal to today's."""
        return {key: value for key, value in write(self).items() if value is not None or key not in _LATER_KEYS}

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.levels is not None and self.cut is not None:
            raise ValueError("give either levels or cut")
        if self.continuous and (self.levels is not None or self.cut is not None):
            raise ValueError("a continuous column has no levels and no cut; delete that line")
        if self.levels is not None and () in self.levels:
            raise ValueError("levels holds an empty list; remove it")
        if self.cut is not None and any(low >= high for low, high in pairwise(self.cut)):
            raise ValueError("the numbers in cut must rise")
        return self


class Codebook(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    format_version: int = Field(FORMAT_VERSION, ge=1)
    sheet: str | None = None
    """The sheet of a workbook to read."""
    columns: dict[str, Declaration] = {}
    """By column name or glob. Declarations under a column's own name win."""

    @model_validator(mode="before")
    @classmethod
    def _refuse_newer(cls, content: Any) -> Any:
        version = content.get("format_version") if isinstance(content, dict) else None
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise ValueError(
                f"it has format {version}, and this obn_dist reads format {FORMAT_VERSION}. Upgrade obn_dist"
            )
        return content


_HOW_TO_WRITE = (
    'Text needs straight quotes, as in "Agree", lists need square brackets, true and false are lower case, '
    "and no line may stand twice in a section."
)


def parse_codebook(text: str) -> Codebook:
    return parse_document(text, Codebook, "codebook", _HOW_TO_WRITE)


def read_codebook(path: str | Path) -> Codebook:
    return read_document(Path(path), Codebook, "codebook", _HOW_TO_WRITE)


def codebook_text(codebook: Codebook) -> str:
    import tomli_w

    head = tomli_w.dumps(codebook.model_dump(exclude={"columns"}, exclude_none=True))
    return "\n".join([head, *(section_text(name, declaration) for name, declaration in codebook.columns.items())])


def section_text(name: str, declaration: Declaration) -> str:
    """One section, with each list on one line so that it is easy to reorder."""
    import tomli_w

    def inline(value: Any) -> str:
        if isinstance(value, tuple):
            return f"[{', '.join(map(inline, value))}]"
        return tomli_w.dumps({"value": value}).removeprefix("value = ").removesuffix("\n")

    lines = [f"{key} = {inline(value)}\n" for key, value in declaration.model_dump(exclude_defaults=True).items()]
    return tomli_w.dumps({"columns": {name: {}}}) + "".join(lines)
