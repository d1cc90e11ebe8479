"""A column's levels and gaps in words."""

from obn_dist.reading.reading import Reading
from obn_dist.survey.items import describe_level

_MOST_GAP_CODES = 10


def levels_line(reading: Reading, as_item: bool = True) -> str:
    joint = ", " if not as_item or reading.doubt or reading.entry.ordered is False else " < "
    return joint.join(f"{describe_level(step.code, step.label)} ({reading.count(step):,})" for step in reading.steps)


def gaps_line(reading: Reading) -> str:
    column = reading.column
    empty = len(column) - sum(column.tally.values())
    kind = "empty" if reading.entry.blank is None else f"empty, counted as {reading.entry.blank}"
    parts = [f"{kind} ({empty:,})"] if empty else []
    parts += [
        f"{describe_level(value, column.label(value))} ({column.tally[value]:,}; {reading.missing[value]})"
        for value in sorted(reading.missing, key=lambda value: (isinstance(value, str), value))[:_MOST_GAP_CODES]
    ]
    return f"missing: {', '.join(parts)}" if parts else ""
