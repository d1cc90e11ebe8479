"""Taking a folder for an analysis, without destroying what it holds."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from obn_dist.errors import InputError
from obn_dist.store import format as files
from obn_dist.store.identity import difference
from obn_dist.store.places import Location, Place, place_of

_DESKTOP_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini"}


def _stored_identity(place: Place) -> dict[str, Any] | None:
    return files.read_json(place, files.SUMMARY) or files.read_json(place / files.PARTIAL, files.IDENTITY)


def _objection(place: Place, wanted: dict[str, Any] | None) -> str | None:
    names = [name for name in place.names() if name not in _DESKTOP_LITTER]
    # A run that ended before it had finished anything leaves nothing to protect.
    if not names or (names == [files.PARTIAL] and (place / files.PARTIAL).names() in ([], [files.IDENTITY])):
        return None
    stored = _stored_identity(place)
    if not stored:
        return f"holds other files, such as {names[0]!r}"
    if wanted is None:
        return None
    if stored["fingerprint"] != wanted["fingerprint"]:
        return f"holds another analysis, {difference(stored, wanted)}"
    if files.SUMMARY in place.names() and stored["settings"]["bootstrap"] > wanted["settings"]["bootstrap"]:
        return f"holds this analysis with more replicates, {stored['settings']['bootstrap']:,}"
    return None


def _refuse(place: Place, objection: str) -> InputError:
    return InputError(
        f"{place} {objection}. Choose another --out, or add --overwrite to replace the result files there."
    )


def _clear(place: Place) -> None:
    """Only files under the names that we write."""
    for name in files.FILES:
        place.remove(name)
    partial = place / files.PARTIAL
    for name in partial.names():
        if name in (files.IDENTITY, files.BEST) or re.fullmatch(files.CHUNK_PATTERN, name):
            partial.remove(name)
    partial.tidy()
    groups = place / files.GROUPS
    for name in groups.names():
        if _stored_identity(groups / name):
            _clear(groups / name)
            (groups / name).tidy()
    groups.tidy()


def check_out(out: Location | Place, overwrite: bool = False, wanted: dict[str, Any] | None = None) -> None:
    """Refuse now a folder that no result, or none with the `wanted` identity, could be written to."""
    place = place_of(out)
    with place.reserved():
        objection = None if overwrite else _objection(place, wanted)
    if objection:
        raise _refuse(place, objection)


def mark(place: Place, identity: dict[str, Any], overwrite: bool) -> None:
    """Afterwards, whatever results the folder holds belong to this analysis."""
    if objection := _objection(place, identity):
        if not overwrite:
            raise _refuse(place, objection)
        _clear(place)
    try:
        files.write_json(place / files.PARTIAL, files.IDENTITY, identity)
    except PermissionError as error:
        raise InputError(f"Cannot write to {place}: {error.strerror}. Choose another --out.") from None


def unmark(place: Place) -> None:
    """The summary now says whose folder it is. Replicates beyond it are kept for a longer run."""
    partial = place / files.PARTIAL
    partial.remove(files.BEST)
    if partial.names() == [files.IDENTITY]:
        partial.remove(files.IDENTITY)
    partial.tidy()
    place.tidy()


@contextmanager
def claimed(place: Place, identity: dict[str, Any], overwrite: bool) -> Iterator[None]:
    with place.reserved():
        mark(place, identity, overwrite)
        yield
        unmark(place)
