"""Networks as drawings: one alone, or several in one layout."""

from collections.abc import Mapping
from math import ceil, sqrt

import numpy as np
import pandas as pd

from obn_dist.analysis.consensus import Consensus
from obn_dist.analysis.record import Analysis
from obn_dist.analysis.verdicts import PLAIN_ARROWS
from obn_dist.report.arrows import arrow, route
from obn_dist.report.cast import Cast, best_loadings, trait_names, with_traits
from obn_dist.report.drawing import Drawing, Group, Part, Text, clipped, grid, line, rectangle, text_width, titled
from obn_dist.report.layout import Layout, arrange
from obn_dist.report.legend import draw_legend, legend_entries
from obn_dist.report.style import (
    FONT_SIZE,
    INK,
    LINE_HEIGHT,
    MARK,
    MUTED,
    PAPER,
    RULE,
    SHADE,
    TRAIT,
    edge_style,
    loading_style,
)
from obn_dist.survey.items import Item

_LAYERS = {"weak": 0, "suspect": 1, **dict.fromkeys(PLAIN_ARROWS, 3)}
"""The edges to believe lie on top."""
_LEAST_WIDTH = 190
"""That of the legend's longest entry."""


def draw_network(
    layout: Layout,
    analysis: Analysis,
    edges: pd.DataFrame,
    chosen: Consensus | None = None,
    marked: pd.DataFrame | None = None,
) -> Drawing:
    """`edges` and `marked` are tables of pairs. Edges that the chosen rule omits are hidden, for the slider."""
    cast, arrows = layout.cast, []
    rows = zip(cast.pair_keys(edges), route(layout, cast.ends(edges)), edges.to_dict("records"), strict=True)
    for row, (key, course, edge) in enumerate(rows):
        attributes: dict[str, str | int] = {"class": "edge", "data-pair": key, "data-row": row}
        if chosen is not None and edge[chosen.measure] <= chosen.threshold:
            attributes["display"] = "none"
        shapes = arrow(course, edge_style(edge, layout.ink), edge["directed"])
        arrows.append((_LAYERS.get(edge["verdict"], 2), -row, Group(shapes, attributes=attributes)))
    present = {*analysis.names, *trait_names(analysis)}
    parts = [
        *_boxes(layout),
        *([] if marked is None else _marks(layout, marked)),
        *_spokes(layout, analysis),
        *(group for *_, group in sorted(arrows)),
        *_box_titles(layout),
        *(_node(layout, position) for position, node in enumerate(cast.nodes) if node.name in present),
    ]
    return Drawing(layout.width, layout.height, parts, f"A network of {len(cast.items)} items")


def network_figure(analysis: Analysis, chosen: Consensus) -> Drawing:
    edges = with_traits(analysis, chosen.edges, chosen)
    layout = arrange(Cast.of([analysis]), [edges])
    network = draw_network(layout, analysis, edges)
    legend = draw_legend(legend_entries(layout, edges), max(network.width, _LEAST_WIDTH))
    return grid([network, legend], 1, 4, network.description)


def panels_figure(
    networks: Mapping[str, tuple[Analysis, Consensus]], columns: int | None, marked: pd.DataFrame | None
) -> Drawing:
    tables = {title: with_traits(analysis, chosen.edges, chosen) for title, (analysis, chosen) in networks.items()}
    layout = arrange(Cast.of(analysis for analysis, _ in networks.values()), tables.values())
    panels = [
        titled(draw_network(layout, analysis, tables[title], marked=marked), title, FONT_SIZE + 5)
        for title, (analysis, _) in networks.items()
    ]
    sheet = grid(panels, columns or min(ceil(sqrt(len(panels))), 2 + len(panels) // 7), 18)
    legend = draw_legend(legend_entries(layout, pd.concat(tables.values()), marked), max(sheet.width, _LEAST_WIDTH))
    return grid([sheet, legend], 1, 6, f"{len(panels)} networks in one layout")


def _boxes(layout: Layout) -> list[Part]:
    return [
        rectangle(left, top, right - left, bottom - top, SHADE, "none" if box.trait else RULE, 16 if box.trait else 5)
        for box, (left, top, right, bottom) in layout.boxes.items()
    ]


def _box_titles(layout: Layout) -> list[Part]:
    parts: list[Part] = []
    for box, (left, top, right, _) in layout.boxes.items():
        if box.title:
            title = clipped(box.title, (right - left - 12) / 1.1)
            parts.append(rectangle(left + 4, top + 4, 1.1 * text_width(title) + 2, 10, SHADE))
            parts.append(Text(title, (left + 5, top + 9), colour=MUTED, bold=True))
    return parts


def _marks(layout: Layout, marked: pd.DataFrame) -> list[Part]:
    courses = zip(layout.cast.pair_keys(marked), route(layout, layout.cast.ends(marked)), strict=True)
    return [
        Group(arrow(course, MARK, False), attributes={"class": "mark", "data-pair": key}) for key, course in courses
    ]


def _spokes(layout: Layout, analysis: Analysis) -> list[Part]:
    """The main loadings only. A long survey has many slight ones, which would hide everything else."""
    cast, parts = layout.cast, list[Part]()
    for trait, item, loading in best_loadings(analysis)[["trait", "item", "loading"]].itertuples(index=False):
        if cast.trait_of.get(item) == trait:
            style, ends = loading_style(loading), np.array([cast.positions[trait], cast.positions[item]])
            spoke = line(layout.centres[ends].tolist(), style.colour, style.width, style.dashes)
            parts.append(Group([spoke], attributes={"class": "loading", "data-node": cast.positions[item]}))
    return parts


def _node(layout: Layout, position: int) -> Group:
    node, label = layout.cast.nodes[position], layout.labels[position]
    (x, y), (across, down) = layout.centres[position].tolist(), layout.halves[position].tolist()
    if isinstance(node, Item):
        fill, ink, radius = PAPER, INK, 4.0 * node.ordered
        tooltip = f"{node.name}: {node.text}" if node.text else node.name
    else:
        fill, ink, radius, tooltip = TRAIT, PAPER, min(across, down, 14), f"The trait {node.name}"
    outline = rectangle(x - across, y - down, 2 * across, 2 * down, fill, INK, radius)
    pitch = FONT_SIZE * LINE_HEIGHT
    lines = [
        Text(text, (x, y + (at - (len(label) - 1) / 2) * pitch), "middle", colour=ink, bold=fill == TRAIT)
        for at, text in enumerate(label)
    ]
    return Group([outline, *lines], tooltip=tooltip, attributes={"class": "node", "data-node": position})
