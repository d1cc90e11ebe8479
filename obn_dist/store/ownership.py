"""Who owns a folder: taking one for a run's output, without destroying what it holds."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from obn_dist.errors import InputError
from obn_dist.store import format as files
from obn_dist.store.identity import difference
from obn_dist.store.places import Location, Storage, place_of

_DESKTOP_LITTER = {"Thumbs.db", "desktop.ini"}


@dataclass(frozen=True)
class Claim:
    """A run's claim to a folder, which a marker file records. Each kind of run says how its folders differ."""

    marker: str
    identity: dict[str, Any]
    must_agree: Mapping[str, str] = field(default_factory=dict)
    """The keys of the identity that tell one run from another, and what the folder then holds."""
    products: tuple[str, ...] = ()
    """The files that go when another run takes the folder."""

    def owner(self, place: Storage) -> dict[str, Any] | None:
        with suppress(ValueError):
            return json.loads(place.read(self.marker).to_pybytes()) if self.marker in place.names() else None
        return None

    def at_risk(self, place: Storage) -> list[str]:
        return [name for name in place.names() if not name.startswith(".") and name not in _DESKTOP_LITTER]

    def conflict(self, place: Storage, owner: dict[str, Any]) -> str | None:
        return next((what for key, what in self.must_agree.items() if owner.get(key) != self.identity[key]), None)

    def clear(self, place: Storage) -> None:
        for name in self.products:
            place.remove(name)
        clear_checkpoints(place)

    def mark(self, place: Storage) -> None:
        files.write_json(place, self.marker, self.identity)

    def check(self, place: Storage, overwrite: bool) -> bool:
        """Whether the folder holds something else, which only `overwrite` allows."""
        if not (names := self.at_risk(place)):
            return False
        owner = self.owner(place)
        held = self.conflict(place, owner) if owner else f"other files, such as {names[0]!r}"
        if held and not overwrite:
            raise InputError(
                f"{place} holds {held}. Choose another --out, or add --overwrite to replace the result files there."
            )
        return bool(held)

    def take(self, place: Storage, overwrite: bool) -> None:
        """Afterwards, whatever results the folder holds belong to this run."""
        if self.check(place, overwrite):
            self.clear(place)
        try:
            self.mark(place)
        except PermissionError as error:
            raise InputError(f"Cannot write to {place}: {error.strerror}. Choose another --out.") from None

    @contextmanager
    def holding(self, out: Location | Storage | None, overwrite: bool) -> Iterator[Storage]:
        with (place := place_of(out)).reserved():
            self.take(place, overwrite)
            yield place


class ResultClaim(Claim):
    """To a result folder. Without an identity, it stands for any analysis."""

    def __init__(self, identity: dict[str, Any] | None) -> None:
        super().__init__(files.IDENTITY, identity or {}, products=files.FILES)

    def owner(self, place: Storage) -> dict[str, Any] | None:
        return files.read_json(place, files.SUMMARY) or files.read_json(place / files.PARTIAL, self.marker)

    def at_risk(self, place: Storage) -> list[str]:
        # A run that ended before it had finished anything leaves nothing to protect.
        names = super().at_risk(place)
        return [] if names == [files.PARTIAL] and (place / files.PARTIAL).names() in ([], [self.marker]) else names

    def conflict(self, place: Storage, owner: dict[str, Any]) -> str | None:
        if not self.identity:
            return None
        if owner["fingerprint"] != self.identity["fingerprint"]:
            return f"another analysis, {difference(owner, self.identity)}"
        if files.SUMMARY in place.names() and owner["settings"]["bootstrap"] > self.identity["settings"]["bootstrap"]:
            return f"this analysis with more replicates, {owner['settings']['bootstrap']:,}"
        return None

    def clear(self, place: Storage) -> None:
        super().clear(place)
        groups = place / files.GROUPS
        for name in groups.names():
            if self.owner(groups / name):
                self.clear(groups / name)
                (groups / name).tidy()
        groups.tidy()

    def mark(self, place: Storage) -> None:
        super().mark(place / files.PARTIAL)


def clear_checkpoints(place: Storage) -> None:
    """Only files under the names that we write. A run of several schemes has a folder for each in `partial`."""
    partial = place / files.PARTIAL
    for name in partial.names():
        if name in (files.IDENTITY, files.BEST) or re.fullmatch(files.CHUNK_PATTERN, name):
            partial.remove(name)
        else:
            clear_checkpoints(partial / name)
            (partial / name).tidy()
    partial.tidy()


def check_out(out: Location | Storage, overwrite: bool = False, wanted: dict[str, Any] | None = None) -> None:
    """Refuse now a folder that no result, or none with the `wanted` identity, could be written to."""
    place = place_of(out)
    with place.reserved():
        ResultClaim(wanted).check(place, overwrite)


def unmark(place: Storage) -> None:
    """The summary now says whose folder it is. Replicates beyond it are kept for a longer run."""
    partial = place / files.PARTIAL
    partial.remove(files.BEST)
    if partial.names() == [files.IDENTITY]:
        partial.remove(files.IDENTITY)
    partial.tidy()
    place.tidy()


@contextmanager
def claimed(place: Storage, identity: dict[str, Any], overwrite: bool) -> Iterator[None]:
    with ResultClaim(identity).holding(place, overwrite):
        yield
        unmark(place)
