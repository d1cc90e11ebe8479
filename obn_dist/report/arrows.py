"""The course of each edge, bent around labels in its way, and the shapes that draw it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from obn_dist.arrays import Flags, Floats, Ints
from obn_dist.report.drawing import Point, Shape, line, polygon
from obn_dist.report.layout import Layout
from obn_dist.report.style import PAPER, EdgeStyle

Curve = tuple[complex, complex, complex]
"""A quadratic Bézier curve: start, control point and end."""

_BENDS = (0, *(side * bend for bend in (8, 16, 24, 34, 44, 56, 70, 85, 100) for side in (1, -1)))
"""How far the control point may stand aside. The curve strays by half as much."""
_SAMPLES = np.linspace(0, 1, 81)
_PIXEL = 2.0
_WHOLE = ((0.0, 1.0),)


class Course(NamedTuple):
    curve: Curve
    spans: Sequence[Sequence[float]] = _WHOLE
    """The parameter ranges to draw. A line stops short of a label that it passes, or it would seem to start there."""


def route(layout: Layout, ends: Ints) -> list[Course]:
    """From outline to outline. A pair takes the same course whichever way it points."""
    spots = layout.centres[:, 0] + 1j * layout.centres[:, 1]
    starts, stops = spots[ends.T]
    aside = 1j * (stops - starts) / np.abs(stops - starts) * np.sign(ends[:, 1] - ends[:, 0])
    controls = (starts + stops) / 2
    owners = _owners(layout)
    least = np.full(len(ends), np.inf)
    for bend in _BENDS:
        rows = np.flatnonzero(least > abs(bend) / _BENDS[-2])
        trial = (starts + stops)[rows] / 2 + bend * aside[rows]
        hidden = _obstructed((starts[rows], trial, stops[rows]), ends[rows], owners)
        costs = hidden.sum(axis=1) + abs(bend) / _BENDS[-2]
        better = costs < least[rows]
        least[rows[better]], controls[rows[better]] = costs[better], trial[better]

    first = _exit(starts, controls, stops, layout.halves[ends[:, 0]])
    last = 1 - _exit(stops, controls, starts, layout.halves[ends[:, 1]] + 1)
    trimmed = _piece((starts, controls, stops), first, last)
    curves = zip(*(points.tolist() for points in trimmed), strict=True)
    return list(map(Course, curves, map(_clear_spans, _obstructed(trimmed, ends, owners))))


def _obstructed(curves: Any, ends: Ints, owners: Ints) -> Flags:
    """For each sample of each curve, whether it is on or next to a label other than those of its ends."""
    start, control, end = (points[:, None] for points in curves)
    pixels = _along(start, control, end, _SAMPLES) / _PIXEL
    across, down = pixels.real.clip(0, len(owners) - 1), pixels.imag.clip(0, owners.shape[1] - 1)
    met = owners[across.astype(int), down.astype(int)]
    return (met >= 0) & (met != ends[:, :1]) & (met != ends[:, 1:])


def _clear_spans(obstructed: Flags) -> Sequence[Sequence[float]]:
    if not obstructed[1:-1].any():
        return _WHOLE
    changes = np.flatnonzero(np.diff(np.r_[True, False, obstructed[1:-1], False, True]))
    return _SAMPLES[changes.reshape(-1, 2) - (0, 1)].tolist()


def _owners(layout: Layout) -> Ints:
    """A raster of the item whose label is at each place, or -1. The border belongs to no real item."""
    shape = (int(layout.width / _PIXEL) + 1, int(layout.height / _PIXEL) + 1)
    owners = np.full(shape, len(layout.centres))
    owners[1:-1, 1:-1] = -1
    corners = np.hstack([layout.centres - layout.halves - 3, layout.centres + layout.halves + 3]) / _PIXEL
    for item, (left, top, right, bottom) in enumerate(corners.astype(int).clip(0)):
        owners[left:right, top:bottom] = item
    return owners


def _along(start: Any, control: Any, end: Any, at: Any, second: Any = None) -> Any:
    """A point of the curve or, with two parameters, the control point of the piece between them."""
    second = at if second is None else second
    return (1 - at) * (1 - second) * start + (at + second - 2 * at * second) * control + at * second * end


def _piece(curve: Any, first: Any, last: Any) -> Any:
    start, control, end = curve
    return tuple(_along(start, control, end, *at) for at in [(first,), (first, last), (last,)])


def _exit(start: Any, control: Any, end: Any, halves: Floats) -> Floats:
    """The parameter at which each curve leaves the outline around its start, by bisection."""
    at = np.full(len(start), 0.5)
    for step in 0.5 ** np.arange(2, 12):
        offset = _along(start, control, end, at) - start
        at += np.where((np.abs(offset.real) < halves[:, 0]) & (np.abs(offset.imag) < halves[:, 1]), step, -step)
    return at


def arrow(course: Course, style: EdgeStyle, directed: bool) -> list[Shape]:
    curve, width = course.curve, style.width
    start, _, tip = curve
    marks, neck = [], 1.0
    if directed:
        length = min(3.2 + 1.1 * style.plain + 1.7 * width, 0.8 * abs(tip - start))
        neck = 1 - length / abs(tip - start)
        base = _piece(curve, 0, neck)[2]
        wing = 0.4j * (tip - base)
        head = _points(tip + 0.12 * (base - tip), base + wing, base - wing)
        marks.append(polygon(head, style.colour if style.plain else PAPER, style.colour, min(0.7, 0.3 + width / 3)))
        if style.anchored:
            foot = start + 3 * _unit(curve[1] - start)
            bar = (2.6 + width / 2) * 1j * _unit(curve[1] - start)
            marks.append(line(_points(foot + bar, foot - bar), style.colour, 1.2))
    shaft = [spot for span in course.spans for spot in _piece(curve, min(span[0], neck), min(span[1], neck))]
    return [Shape("MQ" * len(course.spans), _points(*shaft), style.colour, width=width, dashes=style.dashes), *marks]


def _unit(step: complex) -> complex:
    return step / (abs(step) or 1)


def _points(*spots: complex) -> list[Point]:
    return [(spot.real, spot.imag) for spot in spots]
