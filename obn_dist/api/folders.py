"""Output folders of `compare` and `study`, which a marker file tells from other people's folders."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from obn_dist.errors import InputError
from obn_dist.report.canvas import figure_bytes
from obn_dist.store.places import Location, Memory, Place, place_of, write

FIGURE_ENDINGS = ("svg", "pdf", "png")
_DPI = 200


@contextmanager
def own_folder(out: Location | None, marker: str, overwrite: bool) -> Iterator[Place]:
    """Locks a folder that is empty or holds the marker. The caller writes the marker."""
    place = Memory() if out is None else place_of(out)
    with place.reserved():
        names = [name for name in place.names() if not name.startswith(".")]
        if names and marker not in names and not overwrite:
            raise InputError(
                f"{place} holds other files, such as {names[0]!r}. "
                "Choose another --out, or add --overwrite to write there all the same."
            )
        yield place


def write_figure(place: Place, stem: str, figure: Any) -> None:
    for ending in FIGURE_ENDINGS:
        write(place, f"{stem}.{ending}", figure_bytes(figure, ending, _DPI))
