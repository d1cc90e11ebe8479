"""The matrix of edge probabilities as a picture."""

from itertools import groupby

import numpy as np

from obn_dist.analysis.record import Analysis
from obn_dist.report.drawing import Drawing, Group, Part, Shape, Text, line, rectangle, short_labels, widest
from obn_dist.report.layout import boxed_groups
from obn_dist.report.style import FONT_SIZE, MUTED, RULE, blue

_SHADES = 20
_GRID = "#e8e8e8"


def draw_heatmap(analysis: Analysis) -> Drawing:
    """Items keep the file's order, except that each group is gathered."""
    groups = boxed_groups(analysis.items)
    order = sorted(range(len(groups)), key=lambda position: groups.index(groups[position]))
    names = [label[0] for label in short_labels([analysis.names[position] for position in order], 28)]
    cell = float(np.clip(400 / len(names), 6.5, 22))
    size, side = min(FONT_SIZE, cell - 0.5), cell * len(names)
    margin = widest(names, size) + 20

    shades = np.rint(analysis.probabilities.to_numpy()[np.ix_(order, order)] * _SHADES)
    parts: list[Part] = [
        _squares(np.argwhere(shades == shade), cell, blue(shade / _SHADES)) for shade in np.unique(shades[shades > 0])
    ]
    for at, name in enumerate(names):
        middle = (at + 0.5) * cell
        parts += _cross(at * cell, side, _GRID, 0.3)
        parts += [Text(name, (-3, middle), "end", size), Text(name, (middle, -3), size=size, upright=False)]
    parts.append(line([(0, 0), (side, side)], RULE, 0.4))
    borders = np.cumsum([0, *(len(list(run)) for _, run in groupby(groups[position] for position in order))])
    for border in borders.tolist():
        parts += _cross(border * cell, side, MUTED, 0.5)
    parts.append(Text("From", (7 - margin, side / 2), "middle", bold=True, upright=False))
    parts.append(Text("To", (side / 2, 7 - margin), "middle", bold=True))
    parts.append(Group(_scale(min(side, 130)), (side + 10, 0)))
    return Drawing(margin + side + 54, margin + side + 6, [Group(parts, (margin, margin))], "Edge probabilities")


def _squares(cells: np.ndarray, side: float, fill: str) -> Shape:
    corners = (cells[:, None, ::-1] + np.array([(0, 0), (1, 0), (1, 1), (0, 1)])) * side
    return Shape("MLLLZ" * len(cells), corners.reshape(-1, 2).tolist(), fill=fill)


def _cross(at: float, side: float, stroke: str, width: float) -> list[Shape]:
    return [line([(at, 0), (at, side)], stroke, width), line([(0, at), (side, at)], stroke, width)]


def _scale(height: float) -> list[Part]:
    step = height / (_SHADES + 1)
    parts: list[Part] = [
        rectangle(0, shade * step, 9, height - shade * step, blue(1 - shade / _SHADES)) for shade in range(_SHADES + 1)
    ]
    parts += [Text(f"{share:.1f}", (12, step / 2 + (1 - share) * (height - step))) for share in (0, 0.5, 1)]
    return [
        *parts,
        rectangle(0, 0, 9, height, "none", RULE),
        Text("Probability", (35, height / 2), "middle", upright=False),
    ]
