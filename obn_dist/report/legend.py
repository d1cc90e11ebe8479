"""The key to a network's figure."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from obn_dist.report.arrows import Course, arrow
from obn_dist.report.drawing import Drawing, Group, Part, Text, text_width
from obn_dist.report.layout import Layout
from obn_dist.report.style import MARK, SIGNS, EdgeStyle, edge_style, loading_style, sign_of

_SAMPLE_LENGTH = 24
_LINE = 13
_VERDICTS = {
    "directed": "directed by the data",
    "assumed": "direction assumed",
    "undetermined": "undetermined: only leans this way",
    "suspect": "suspect",
    "weak": "weak",
}


class Entry(NamedTuple):
    label: str
    sample: Drawing


def _entry(label: str, style: EdgeStyle, directed: bool = False) -> Entry:
    start = complex(0, _LINE / 2)
    course = Course((start, start + _SAMPLE_LENGTH / 2, start + _SAMPLE_LENGTH))
    return Entry(label, Drawing(_SAMPLE_LENGTH, _LINE, arrow(course, style, directed), "Sample"))


def legend_entries(layout: Layout, edges: pd.DataFrame, marked: pd.DataFrame | None = None) -> list[Entry]:
    """Only what these edges need."""
    records = edges.to_dict("records")
    signs = {sign_of(edge) for edge in records} - {"unknown"}
    entries = [
        _entry(sign, EdgeStyle(colour, 1.4, dashes)) for sign, (colour, dashes) in SIGNS.items() if sign in signs
    ]
    for weight in (0.1, 0.5) if signs else ():
        entries.append(_entry(f"weight {weight}", edge_style({"verdict": "", "weight": weight}, layout.ink)))
    plain = {"weight": 0.2} if signs else {}
    for verdict, label in _VERDICTS.items():
        if any(edge["verdict"] == verdict and (edge["directed"] or label == verdict) for edge in records):
            entries.append(_entry(label, edge_style({"verdict": verdict, **plain}), label != verdict))
    if not edges["directed"].all():
        entries.append(_entry("no direction", edge_style({"verdict": "", **plain})))
    if layout.cast.traits:
        entries += [_entry("trait's item", loading_style(0.7)), _entry("reverse-keyed item", loading_style(-0.7))]
    return [*entries, _entry("groups differ", MARK)] if marked is not None and len(marked) else entries


def draw_legend(entries: Sequence[Entry], width: float) -> Drawing:
    """Flowed into lines of this width."""
    parts: list[Part] = []
    left, top = 4.0, 2.0
    for label, sample in entries:
        length = sample.width + 4 + text_width(label)
        if left + length > width and left > 4:
            left, top = 4, top + _LINE
        parts.append(Group([*sample.parts, Text(label, (sample.width + 4, _LINE / 2))], (left, top)))
        left += length + 9
    return Drawing(width, top + _LINE + 2, parts, "Legend")
