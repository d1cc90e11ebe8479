"""Local search on a layout: each item in turn takes the best of a few nearby places.

Points are complex numbers here, which halves the array operations that this spends its time on.
"""

import numpy as np
from numpy.typing import NDArray

from obn_dist.arrays import Flags, Floats

Spots = NDArray[np.complex128]

_CANDIDATES = 28
_CROSSING, _GRAZE, _CROWDING = 0.9, 2.2, 0.22
"""Costs, beside 1 for an edge of the usual length."""
_CLEARANCE = 5.0
_EFFORT = 2e5
"""Sweeps times items times edges. It bounds the time, and a network too dense for one sweep is left as it is."""


def untangle(centres: Floats, halves: Floats, limits: Floats, ties: Floats, spacing: float) -> Floats:
    """`limits` holds the left, top, right and bottom of where each centre may go. No overlap is made."""
    spots = centres[:, 0] + 1j * centres[:, 1]
    edges = np.argwhere(np.triu(ties))
    # In a dense network crossings are everywhere, and dodging them would only scatter its clusters.
    care = min(1, 80 / (len(edges) + 1))
    rng = np.random.default_rng(0)
    movable = np.flatnonzero((limits[:, :2] != limits[:, 2:]).any(axis=1))
    sweeps = min(9, round(_EFFORT / (max(len(movable), 1) * (len(edges) + 1))))
    for reach in np.geomspace(0.25, 1.3 if sweeps > 3 else 0.6, sweeps)[::-1] * spacing:
        for item in rng.permutation(movable):
            steps = rng.normal(scale=reach, size=(2, _CANDIDATES))
            steps[:, 0] = 0
            left, top, right, bottom = limits[item]
            xs, ys = spots[item].real + steps[0], spots[item].imag + steps[1]
            places = xs.clip(left, right) + 1j * ys.clip(top, bottom)
            neighbours = np.flatnonzero(ties[item])
            starts, ends = spots[edges[(edges != item).all(axis=1)].T]

            costs = _crowding(places, spots, halves, item, spacing)
            costs += care * _GRAZE * _grazes(starts, ends - starts, places[:, None], halves[item]).sum(axis=1)
            spokes = (spots[neighbours] - places[:, None])[:, :, None]
            costs += np.abs(spokes[:, :, 0]) @ ties[item, neighbours] / spacing
            grazes = _grazes(places[:, None, None], spokes, spots, halves)
            grazes[:, :, item] = grazes[:, np.arange(len(neighbours)), neighbours] = 0
            costs += care * _GRAZE * grazes.sum(axis=(1, 2))
            costs += care * _CROSSING * _crossings(places[:, None, None], spokes, starts, ends).sum(axis=(1, 2))
            spots[item] = places[costs.argmin()]
    return np.column_stack([spots.real, spots.imag])


def _crowding(places: Spots, spots: Spots, halves: Floats, item: int, spacing: float) -> Floats:
    apart = places[:, None] - spots
    touching = halves + halves[item]
    across = np.maximum(np.abs(apart.real) - touching[:, 0] - _CLEARANCE, 0)
    down = np.maximum(np.abs(apart.imag) - touching[:, 1] - _CLEARANCE, 0)
    closeness = spacing / (np.hypot(across, down) + 1e-9)
    closeness[:, item] = 0
    return _CROWDING * (np.maximum(closeness - 0.6, 0) ** 2).sum(axis=1)


def _grazes(starts: Spots, spans: Spots, centres: Spots, halves: Floats) -> Floats:
    """How deep a segment cuts into a label and the space around it, from 0 to 1."""
    lengths = np.abs(spans) + 1e-9
    headings = spans / lengths
    seen = (centres - starts) * headings.conj()
    depth = np.abs(headings.imag) * halves[..., 0] + np.abs(headings.real) * halves[..., 1] + _CLEARANCE
    beside = (seen.real > 0) & (seen.real < lengths)
    return beside * ((depth - np.abs(seen.imag)) / _CLEARANCE).clip(0, 1)


def _crossings(origins: Spots, spokes: Spots, starts: Spots, ends: Spots) -> Flags:
    """Segments that only share an end do not cross."""
    to_start, to_end = starts - origins, ends - origins
    straddles = (to_start * spokes.conj()).imag * (to_end * spokes.conj()).imag < -1e-3
    spans = (ends - starts).conj()
    return straddles & ((to_start * spans).imag * ((to_start - spokes) * spans).imag < -1e-3)
