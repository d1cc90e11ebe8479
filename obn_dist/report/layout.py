"""Where each node stands: labels never overlap, tiers run downwards, and traits and groups get boxes of their own."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import inf
from statistics import median_low
from typing import NamedTuple

import numpy as np
import pandas as pd

from obn_dist.arrays import Floats, Ints
from obn_dist.report.cast import COVARIATES, Cast
from obn_dist.report.drawing import short_labels, under_heading, widest
from obn_dist.report.embedding import embed, partition, spread
from obn_dist.report.rings import reorder, ring
from obn_dist.report.style import FONT_SIZE, LINE_HEIGHT
from obn_dist.report.untangling import untangle
from obn_dist.survey.items import Item

_BOX_GAP = 4.0
_INSET = np.array([9.0, 22.0, -9.0, -10.0])
"""From a group's frame to the room for its items; its title is on top."""
_OUTWARD = np.array([-1, -1, 1, 1])


class Box(NamedTuple):
    tier: float
    """Infinite for what is in none."""
    group: str = ""
    trait: str = ""

    @property
    def title(self) -> str:
        tier = "" if self.tier == inf else "Covariates" if self.tier == COVARIATES else f"Tier {self.tier}"
        return ": ".join(filter(None, [tier, self.group]))


@dataclass(frozen=True, eq=False)
class Layout:
    cast: Cast
    labels: list[list[str]]
    centres: Floats
    halves: Floats
    """Half the width and half the height of each label's outline."""
    boxes: dict[Box, Floats]
    """Each one's left, top, right and bottom."""
    width: float
    height: float
    ink: float = 1
    """A factor on the width of lines, which are finer in a dense network."""


def boxed_groups(items: Sequence[Item]) -> list[str]:
    """Each item's group, or nothing where a box would say nothing: around one item, or around all."""
    sizes = Counter(item.group for item in items)
    return [item.group if 1 < sizes[item.group] < len(items) else "" for item in items]


def _homes(cast: Cast) -> list[Box]:
    """Each node's box. A trait keeps its items together, in its own tier or else in their middle one."""
    homes: dict[str, Box] = {}
    for trait, items in cast.traits.items():
        middle = median_low([cast.tiers[name] for name in items if name in cast.tiers] or [inf])
        tier = cast.tiers.get(trait, middle)
        homes |= dict.fromkeys([trait, *items], Box(tier, trait=trait))
    others = [item for item in cast.items if item.name not in homes]
    for item, group in zip(others, boxed_groups(others), strict=True):
        tier = cast.tiers.get(item.name, inf)
        homes[item.name] = Box(tier, "" if tier == COVARIATES else group)
    return [homes[node.name] for node in cast.nodes]


def _labels(cast: Cast, homes: Sequence[Box]) -> list[list[str]]:
    """A shortened name need only tell its item from the others in its box."""
    labels: dict[str, list[str]] = {}
    for box in set(homes):
        names = [item.name for item, home in zip(cast.items, homes, strict=False) if home == box]
        labels |= dict(
            zip(names, short_labels(under_heading(names, box.trait or box.group), characters=20, lines=3), strict=True)
        )
    # A line for each word keeps a trait narrow, and so its ring small.
    for trait, label in zip(cast.traits, short_labels(list(cast.traits), characters=18, lines=4), strict=True):
        words = " ".join(label).split()
        labels[trait] = words if 0 < len(words) <= 3 else label
    return [labels[node.name] for node in cast.nodes]


def arrange(cast: Cast, networks: Iterable[pd.DataFrame]) -> Layout:
    """One layout that suits all these tables of edges."""
    count, homes = len(cast.nodes), _homes(cast)
    labels = _labels(cast, homes)
    halves = np.array([(widest(label) / 2 + 4, len(label) * FONT_SIZE * LINE_HEIGHT / 2 + 2) for label in labels])
    halves[len(cast.items) :] = halves[len(cast.items) :] * (1.1, 1) + (3, 4)
    joined = np.zeros((count, count))
    for edges in networks:
        np.maximum.at(joined, tuple(cast.ends(edges).T), edges["strength"].fillna(1).to_numpy())
    joined = _ties(np.maximum(joined, joined.T))
    edge_count = np.count_nonzero(joined) / 2

    boxes = sorted(set(homes))
    membership = np.array([boxes.index(home) for home in homes])
    # Traits are the last nodes, so each is the last of its box.
    members = [np.flatnonzero(membership == box) for box in range(len(boxes))]
    room = np.interp(edge_count / count, (1.5, 3), (48, 62)) * np.interp(count, (25, 135), (1, 0.8))
    frames, rooms, slots = _frames(boxes, [halves[own] for own in members], _group_anchors(joined, membership), room)
    extent = frames[:, 2:].max(axis=0)

    centres = ((rooms[:, :2] + rooms[:, 2:]) / 2)[membership]
    limits = rooms[membership] + np.hstack([halves, -halves])
    for box, own, bounds, free in zip(boxes, members, rooms, slots, strict=True):
        if box.trait:
            centres[own] = free
            limits[own] = np.hstack([free, free])
        else:
            centres[own] = _nearest_slots(_wishes(joined, own, centres, bounds), free)
    rings = [own[:-1] for box, own in zip(boxes, members, strict=True) if box.trait]
    centres = untangle(centres, halves, limits, joined, spacing=np.sqrt(extent.prod() / count))
    for box, own in zip(boxes, members, strict=True):
        if not box.trait:
            centres[own] = _stretched(centres[own], limits[own])
    for own in rings * 2:
        centres[own] = reorder(own, centres, joined)
    outlines = {box: frame - _BOX_GAP * _OUTWARD for box, frame in zip(boxes, frames, strict=True) if box != Box(inf)}
    ink = float(np.interp(edge_count, (40, 100, 400), (1, 0.75, 0.6)))
    return Layout(cast, labels, centres, halves, outlines, extent[0], extent[1], ink)


def _frames(
    boxes: Sequence[Box], halves: Sequence[Floats], anchors: Floats, room: float
) -> tuple[Floats, Floats, list[Floats]]:
    """Each box's frame, the room within it, and the places there. They grow until every label has a place."""
    cells = np.array([2 * own.max(axis=0) + (8, 8) for own in halves])
    sizes, tiers = np.array([len(own) for own in halves]), np.array([box.tier for box in boxes])
    areas = (sizes + np.sqrt(sizes) / 2) * (cells + room - 8).prod(axis=1)
    areas *= np.where([bool(box.trait) for box in boxes], 0.55, 1)
    insets = np.array([_INSET if box.title else -(10 if box.trait else 4) * _OUTWARD for box in boxes])
    # A large network takes the shape of a whole page, so that its labels survive shrinking to one.
    aspect = np.interp(sizes.sum(), (25, 80), (1.3, 0.82))
    frames = np.empty((len(boxes), 4))
    while True:
        width, top = np.sqrt(areas.sum() * aspect), 0.0
        for tier in np.unique(tiers):
            band = tiers == tier
            bottom = top + areas[band].sum() / width
            frames[band], top = partition(anchors[band], areas[band], np.array([0, top, width, bottom])), bottom
        rooms = frames + insets
        slots = [
            ring(bounds, own) if box.trait else _slots(bounds, cell)
            for box, bounds, own, cell in zip(boxes, rooms, halves, cells, strict=True)
        ]
        cramped = np.array([len(free) for free in slots]) < sizes
        if not cramped.any():
            return frames, rooms, slots
        areas *= np.where(cramped, 1.08, 1.005)


def _ties(strengths: Floats) -> Floats:
    """How hard each edge pulls, 1 on average. Edges within a cluster, which share neighbours, pull hardest."""
    ties = strengths**2 * (1 + (strengths**2 @ strengths**2))
    return ties / ties[ties > 0].mean() if ties.any() else ties


def _group_anchors(joined: Floats, membership: Ints) -> Floats:
    """The boxes' embedding, turned to the angle at which cutting a page along it leaves their edges shortest."""
    belongs = np.eye(membership.max() + 1)[membership]
    ties = belongs.T @ joined @ belongs
    points = embed(np.sqrt(ties)) @ np.array([1, 1j])

    def length(anchors: Floats) -> float:
        frames = partition(anchors, belongs.sum(axis=0), np.array([0, 0, 1.0, 1.0]))
        middles = frames[:, :2] + frames[:, 2:]
        return float((ties * np.linalg.norm(middles[:, None] - middles, axis=2)).sum().round(6))

    turned = (points * np.exp(1j * angle) for angle in np.linspace(0, np.pi, 12, endpoint=False))
    return min((np.column_stack([own.real, own.imag]) for own in turned), key=length)


def _slots(bounds: Floats, cell: Floats) -> Floats:
    """The centres of as many cells as fit, spread over the bounds."""
    size = bounds[2:] - bounds[:2]
    counts = np.maximum(size // cell, 0).astype(int)
    xs, ys = (bounds[axis] + (np.arange(count) + 0.5) * size[axis] / max(count, 1) for axis, count in enumerate(counts))
    return np.column_stack([np.tile(xs, len(ys)), np.repeat(ys, len(xs))])


def _wishes(joined: Floats, positions: Ints, centres: Floats, bounds: Floats) -> Floats:
    """A group's own embedding, spread evenly over its room and mirrored to face its neighbours outside."""
    points = embed(np.sqrt(joined[np.ix_(positions, positions)]))
    if bounds[3] - bounds[1] > bounds[2] - bounds[0]:
        points = points[:, ::-1]
    outward = joined[positions] @ (centres - centres[positions[0]])
    points = points * np.where((points * outward).sum(axis=0) < 0, -1, 1)
    return spread(points, joined[np.ix_(positions, positions)], bounds)


def _stretched(centres: Floats, limits: Floats) -> Floats:
    """Short edges pull a group into one corner. Centring and stretching it fills the room, and adds no overlap."""
    low, high = limits[:, :2].max(axis=0), limits[:, 2:].min(axis=0)
    span = np.ptp(centres, axis=0)
    scale = np.minimum((high - low) / (span + 1e-6), 1.4)
    return np.where(scale > 1, (centres - centres.min(axis=0) - span / 2) * scale + (low + high) / 2, centres)


def _nearest_slots(wishes: Floats, slots: Floats) -> Floats:
    distances = np.linalg.norm(wishes[:, None] - slots, axis=2)
    taken = []
    for row in distances:
        taken.append(row.argmin())
        distances[:, taken[-1]] = np.inf
    return slots[taken]
