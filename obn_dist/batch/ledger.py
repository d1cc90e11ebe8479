"""What a batch has finished, and its summary table."""

import hashlib
import json
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from obn_dist.batch.manifest import SUMMARY, Manifest, ManifestEntry
from obn_dist.errors import InputError
from obn_dist.files import csv_text, write_file
from obn_dist.graph import one_row_per_pair
from obn_dist.settings import Settings, parse
from obn_dist.store import format as files
from obn_dist.store.ownership import Claim
from obn_dist.store.places import Folder, Storage

if TYPE_CHECKING:
    from obn_dist.api.result import GroupResults, Result

NOTES = ".obn-batch"
Row = dict[str, Any]
_COUNTS = ["rows_used", "items", "replicates", "edges", "stable_edges", "directed_edges"]


@dataclass(frozen=True)
class ReadyEntry:
    """An entry whose files have been read."""

    entry: ManifestEntry
    settings: Settings
    folder: Path
    key: str
    """Changes with the data, the settings and the batch's folder."""


def _figures(result: "Result") -> Row:
    stable = result.edges[result.edges["strength"] > 0.5]
    return {
        "rows_used": result.summary["rows_used"],
        "items": len(result.items),
        "replicates": result.settings.bootstrap,
        "score": result.summary["score"],
        "edges": result.network.to_undirected().size(),
        "stable_edges": len(one_row_per_pair(stable)) if result.settings.bootstrap else None,
        "directed_edges": int((result.edges["verdict"] == "directed").sum()),
    }


class Ledger:
    """Threads may use it at once, each for its own entry."""

    def __init__(self, manifest: Manifest) -> None:
        self._manifest = manifest
        self._notes = manifest.out / NOTES
        self._rows: dict[str, list[Row]] = {}
        if not (self._notes / "id").exists():
            write_file(self._notes / "id", secrets.token_hex(16))
        self._id = (self._notes / "id").read_bytes()

    def open(self, entry: ManifestEntry) -> ReadyEntry | None:
        """None if an earlier run finished this entry."""
        settings = parse(Settings, entry.options)
        try:
            with entry.data.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256")
        except OSError as error:
            raise InputError(f"Cannot read {entry.data}: {error.strerror}. Check the path in the manifest.") from None
        digest.update(self._id + json.dumps([entry.name, settings.model_dump_json()]).encode())
        ready = ReadyEntry(entry, settings, self._manifest.out / entry.name, digest.hexdigest())
        note = self._note(entry)
        if note.exists() and (stored := json.loads(note.read_bytes()))["stamp"] == _stamp(ready):
            self._rows[entry.name] = stored["rows"]
            return None
        return ready

    def finish(self, ready: ReadyEntry, result: "Result | GroupResults") -> None:
        groups = getattr(result, "groups", None) or {None: result}
        rows = [{"group": group, "status": "done", **_figures(each)} for group, each in groups.items()]
        write_file(self._note(ready.entry), json.dumps({"stamp": _stamp(ready), "rows": rows}))
        self._rows[ready.entry.name] = rows

    def fail(self, entry: ManifestEntry, message: str) -> None:
        self._rows[entry.name] = [{"status": "failed", "error": message}]

    def summary(self) -> pd.DataFrame:
        """A row for each analysis or group, in the manifest's order."""
        entries = self._manifest.entries
        varied = list(dict.fromkeys(name for entry in entries for name in entry.varied))
        rows = [
            {"name": entry.name, "data": str(entry.data), **entry.varied, **row}
            for entry in entries
            for row in self._rows.get(entry.name, [{"status": "left"}])
        ]
        columns = ["name", "data", *varied, "group", "status", *_COUNTS, "score", "error"]
        return pd.DataFrame(rows, columns=columns).astype(dict.fromkeys(_COUNTS, "Int64") | {"score": float})

    def _note(self, entry: ManifestEntry) -> Path:
        return self._notes / f"{entry.name}.json"


def _stamp(ready: ReadyEntry) -> str | None:
    """Also changes if the result has since been removed or replaced."""
    summary = ready.folder / files.SUMMARY
    return hashlib.sha256(ready.key.encode() + summary.read_bytes()).hexdigest() if summary.is_file() else None


class _BatchClaim(Claim):
    """A batch may share its folder with anything but someone else's summary."""

    def owner(self, place: Storage) -> dict[str, Any] | None:
        return self.identity if self.marker in place.names() else None

    def at_risk(self, place: Storage) -> list[str]:
        return [name for name in place.names() if name == SUMMARY]


@contextmanager
def open_ledger(manifest: Manifest, overwrite: bool) -> Iterator[Ledger]:
    """Hold the batch's folder. The summary is written however the batch ends."""
    folder = Folder(manifest.out)
    with folder.reserved():
        _BatchClaim(NOTES, {"kind": "batch"}).check(folder, overwrite)
        ledger = Ledger(manifest)
        try:
            yield ledger
        finally:
            write_file(manifest.out / SUMMARY, csv_text(ledger.summary()))
