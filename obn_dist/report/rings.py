"""A trait's items on a ring around it."""

import numpy as np

from obn_dist.arrays import Floats, Ints

_ROOM_FOR_AN_ARROW = 15.0
_TURN = np.linspace(0, 2 * np.pi, 181) - np.pi / 2
_OUTLINE = np.column_stack([np.cos(_TURN), np.sin(_TURN)])
_OUTLINE = np.sign(_OUTLINE) * np.abs(_OUTLINE) ** 0.8
"""A little squarer than an ellipse, to use the corners of the box."""


def ring(bounds: Floats, halves: Floats) -> Floats:
    """A place for each label, the trait's last and in the middle. No places, if the bounds are too narrow."""
    middle, reach = (bounds[:2] + bounds[2:]) / 2, (bounds[2:] - bounds[:2]) / 2
    count, half = len(halves) - 1, halves[:-1].max(axis=0, initial=0)
    if (reach < np.maximum(half, halves[-1])).any():
        return np.empty((0, 2))
    outline, pitch = _OUTLINE * (reach - half), 2 * half + _ROOM_FOR_AN_ARROW
    # Distance is counted in labels, which are wide, so more of them stand at the sides than on top.
    walked = np.r_[0, np.linalg.norm(np.diff(outline, axis=0) / pitch, axis=1).cumsum()]
    for shift in (0, 0.5):
        stops = (np.arange(count) + shift) * walked[-1] / max(count, 1)
        places = np.column_stack([np.interp(stops, walked, axis) for axis in outline.T])
        apart = (np.abs(places[:, None] - places) >= pitch).any(axis=2) | np.eye(count, dtype=bool)
        if apart.all() and (np.abs(places) >= half + halves[-1] + _ROOM_FOR_AN_ARROW).any(axis=1).all():
            return np.vstack([middle + places, middle])
    return np.empty((0, 2))


def reorder(members: Ints, centres: Floats, ties: Floats) -> Floats:
    """The members' places, after the swaps among them that shorten their edges."""
    spots = centres[:, 0] + 1j * centres[:, 1]
    for _ in range(2 * len(members)):
        distances = np.abs(spots[:, None] - spots[members])
        costs = ties[members] @ distances
        moved = costs - costs.diagonal()[:, None]
        changes = moved + moved.T + 2 * ties[np.ix_(members, members)] * distances[members]
        if changes.min() > -1e-6:
            break
        pair = members[list(np.unravel_index(changes.argmin(), changes.shape))]
        spots[pair] = spots[pair[::-1]]
    return np.column_stack([spots.real, spots.imag])[members]
