"""A file's content, whatever its format."""

from dataclasses import dataclass, field

import pyarrow as pa

from obn_dist.survey.items import Level

READ_AS_WESTERN = "The file was read as Windows-1252. If names or labels look wrong, name its encoding with --encoding."


@dataclass(frozen=True)
class Notes:
    """What a file declares about one column."""

    text: str = ""
    labels: dict[Level, str] = field(default_factory=dict)
    missing: tuple[tuple[Level, Level], ...] = ()
    """Ranges of missing codes, both ends included."""

    def declares_missing(self, value: Level) -> bool:
        return any(
            value == low or (not isinstance(value, str) and not isinstance(low, str) and low <= value <= float(high))
            for low, high in self.missing
        )


@dataclass(frozen=True, eq=False)
class Table:
    data: pa.Table
    notes: dict[int, Notes] = field(default_factory=dict)
    """By column position, since a file's names may repeat."""
    notices: tuple[str, ...] = ()
