"""Networks as drawings: one alone, or several in one layout."""

from collections.abc import Iterable, Mapping
from math import ceil, sqrt

import pandas as pd

from obn_dist.analysis.record import Analysis
from obn_dist.report.arrows import Course, arrow, route
from obn_dist.report.drawing import Drawing, Group, Part, Text, clipped, grid, rectangle, text_width, titled
from obn_dist.report.layout import Layout, arrange
from obn_dist.report.style import (
    EDGE_STYLES,
    FONT_SIZE,
    INK,
    LINE_HEIGHT,
    MUTED,
    PAPER,
    RULE,
    SHADE,
    EdgeStyle,
    edge_width,
)
from obn_dist.survey.items import Item

_SAMPLE_LENGTH = 24


def pair_keys(layout: Layout, edges: pd.DataFrame) -> list[str]:
    """What ties an edge on the page to its row in a table, whichever way either points."""
    return [f"{min(ends)}-{max(ends)}" for ends in layout.ends(edges).tolist()]


def draw_network(layout: Layout, edges: pd.DataFrame, measure: str = "strength", above: float = -1) -> Drawing:
    """`edges` is a table of pairs. Those whose measure is not above the mark are hidden, for the slider."""
    columns = (edges[name].tolist() for name in ("verdict", "strength", "directed", measure))
    rows = zip(pair_keys(layout, edges), route(layout, layout.ends(edges)), *columns, strict=True)
    arrows = []
    for row, (key, course, verdict, strength, directed, value) in enumerate(rows):
        attributes: dict[str, str | int] = {"class": "edge", "data-pair": key, "data-value": str(value)}
        if value <= above:
            attributes["display"] = "none"
        shapes = arrow(course, EDGE_STYLES[verdict], layout.ink * edge_width(strength), directed)
        arrows.append((-list(EDGE_STYLES).index(verdict), -row, Group(shapes, attributes=attributes)))
    # The edges to believe, and then the strongest, lie on top.
    parts: list[Part] = [*_boxes(layout), *(group for *_, group in sorted(arrows)), *_box_titles(layout)]
    parts += [_node(layout, position) for position in range(len(layout.items))]
    return Drawing(layout.width, layout.height, parts, f"A network of {len(layout.items)} items")


def network_figure(items: tuple[Item, ...], edges: pd.DataFrame) -> Drawing:
    layout = arrange(items, [edges])
    network = draw_network(layout, edges)
    return grid([network, draw_legend(edges, network.width, layout.ink)], 1, 4, network.description)


def all_items(analyses: Iterable[Analysis]) -> tuple[Item, ...]:
    return tuple({item.name: item for analysis in analyses for item in analysis.items}.values())


def panels_figure(items: tuple[Item, ...], networks: Mapping[str, pd.DataFrame], columns: int | None) -> Drawing:
    layout = arrange(items, networks.values())
    panels = [titled(draw_network(layout, edges), title, FONT_SIZE + 5) for title, edges in networks.items()]
    sheet = grid(panels, columns or min(ceil(sqrt(len(panels))), 2 + len(panels) // 7), 18)
    legend = draw_legend(pd.concat(networks.values()), sheet.width, layout.ink)
    return grid([sheet, legend], 1, 6, f"{len(panels)} networks in one layout")


def draw_legend(edges: pd.DataFrame, width: float, ink: float) -> Drawing:
    """Only what these edges need, flowed into lines of this width."""
    entries = []
    for verdict, style in EDGE_STYLES.items():
        directed = edges.loc[edges["verdict"] == verdict, "directed"]
        if len(directed):
            entries.append((verdict, style, 1.4 * ink, directed.any()))
    neutral, verdict_count = EdgeStyle(MUTED), len(entries)
    if not edges["directed"].all():
        entries.append(("no direction", neutral, 0.7, False))
    if any(directed and not style.plain for _, style, _, directed in entries):
        entries.append(("leans this way", neutral, 0.7, True))
    if edges["strength"].notna().any():
        entries += [
            (label, neutral, ink * edge_width(at), False) for label, at in [("strength 0.5", 0.5), ("strength 1", 1)]
        ]

    parts: list[Part] = []
    left, middle = 4.0, 8.0
    lengths = [_SAMPLE_LENGTH + 12 + text_width(label) for label, *_ in entries]
    for at, (label, style, thickness, directed) in enumerate(entries):
        # What follows the verdicts moves to the next line as a whole.
        needed = sum(lengths[at:]) if at == verdict_count else lengths[at]
        if left + needed - 8 > width and left > 4:
            left, middle = 4, middle + 13
        start = complex(left, middle)
        parts += arrow(Course((start, start + _SAMPLE_LENGTH / 2, start + _SAMPLE_LENGTH)), style, thickness, directed)
        parts.append(Text(label, (left + _SAMPLE_LENGTH + 4, middle)))
        left += lengths[at]
    return Drawing(width, middle + 8, parts, "Legend")


def _boxes(layout: Layout) -> list[Part]:
    return [
        rectangle(left, top, right - left, bottom - top, SHADE, RULE, radius=5)
        for left, top, right, bottom in layout.boxes.values()
    ]


def _box_titles(layout: Layout) -> list[Part]:
    parts: list[Part] = []
    for group, (left, top, right, _) in layout.boxes.items():
        title = clipped(group, (right - left - 12) / 1.1)
        parts.append(rectangle(left + 4, top + 4, 1.1 * text_width(title) + 2, 10, SHADE))
        parts.append(Text(title, (left + 5, top + 9), colour=MUTED, bold=True))
    return parts


def _node(layout: Layout, position: int) -> Group:
    item, label = layout.items[position], layout.labels[position]
    (x, y), (across, down) = layout.centres[position].tolist(), layout.halves[position].tolist()
    outline = rectangle(x - across, y - down, 2 * across, 2 * down, PAPER, INK, radius=4 * item.ordered)
    pitch = FONT_SIZE * LINE_HEIGHT
    lines = [Text(text, (x, y + (at - (len(label) - 1) / 2) * pitch), "middle") for at, text in enumerate(label)]
    tooltip = f"{item.name}: {item.text}" if item.text else item.name
    return Group([outline, *lines], tooltip=tooltip, attributes={"class": "node", "data-item": position})
