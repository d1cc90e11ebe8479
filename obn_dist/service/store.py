"""Job state on disk, format 2: a row in SQLite and a folder for each job.

A job exists while it has both. Submitting writes the row last and deleting removes the folder first,
so whatever a crash leaves with only one of the two is swept away at the next start.
"""

import hashlib
import json
import os
import shutil
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout
from pydantic import TypeAdapter

from obn_dist.errors import InputError
from obn_dist.service.status import JobEvent, JobStatus, State

FORMAT_VERSION = 2
DATABASE = "jobs.sqlite"
SERVER_LOCK = "server.lock"
MOST_EVENTS = 100
_LEAST_ROOM_BYTES = 2**20
_INSERT = "INSERT OR REPLACE INTO jobs VALUES (?, ?, ?)"


@dataclass
class Record:
    status: JobStatus
    settings: dict[str, Any] | None
    """As JSON. Format 1 did not keep those of a job that ended without a result."""
    number: int = 0
    """The order of acceptance."""
    size: float = 0.0
    data_sha256: str = ""
    """Empty once the upload is gone."""
    stored_bytes: int = 0
    time_limit_s: float | None = None
    run_s: float = 0.0
    """Since it was submitted or last continued."""
    finished_bootstrap: int | None = None
    """The resamples of the result that it has had."""
    notices: tuple[str, ...] = ()
    events: tuple[JobEvent, ...] = ()

    @property
    def has_upload(self) -> bool:
        return bool(self.data_sha256)

    @property
    def bootstrap(self) -> int:
        assert self.settings
        return self.settings["bootstrap"]

    def note(self, event: str) -> None:
        self.events = (*self.events, JobEvent(datetime.now(UTC), event))[-MOST_EVENTS:]

    def ended(self, state: State, error: str) -> Self:
        ended = replace(
            self, status=replace(self.status, state=state, error=error, ended=datetime.now(UTC), waiting_for="")
        )
        if state is State.CANCELLED:
            ended.data_sha256 = ""
        else:
            ended.note(f"{state.capitalize()}. {error}".strip())
        if state is State.SUCCEEDED:
            ended.finished_bootstrap = self.bootstrap
        return ended

    def reopened(self, bootstrap: int) -> Self:
        assert self.settings
        total = self.status.total // self.bootstrap * bootstrap if self.bootstrap else 0
        done = min(self.status.done, total)
        return replace(
            self,
            status=replace(
                self.status, state=State.QUEUED, error="", ended=None, waiting_for="", done=done, total=total
            ),
            settings=self.settings | {"bootstrap": bootstrap},
            size=self.size * (bootstrap + 1) / (self.bootstrap + 1),
            run_s=0.0,
        )


_RECORD = TypeAdapter(Record)
_NOT_STORED = {"status": {"edges", "queue_position", "waiting_for"}}


def _row(record: Record) -> tuple[int, str, str]:
    return record.number, record.status.id, _RECORD.dump_json(record, exclude=_NOT_STORED).decode()


@dataclass(frozen=True)
class JobFolder:
    path: Path

    @property
    def upload(self) -> Path:
        return self.path / "upload"

    @property
    def result(self) -> Path:
        return self.path / "result"

    def keep_only(self, *kept: Path) -> None:
        for entry in set(self.path.iterdir()) - set(kept):
            _remove(entry)

    def tidy(self, state: State) -> None:
        self.keep_only(*([] if state is State.CANCELLED else [self.upload, self.result]))

    def size(self) -> int:
        total = 0
        for folder, _, names in os.walk(self.path):
            for name in names:
                with suppress(FileNotFoundError):
                    total += Path(folder, name).stat().st_size
        return total

    def has_room(self) -> bool:
        return shutil.disk_usage(self.path).free >= _LEAST_ROOM_BYTES

    def remove(self) -> None:
        if self.path.exists():
            # One rename ends the job, however long its files take to go.
            _remove(self.path.rename(self.path.with_suffix(".deleted")))

    def flush(self) -> None:
        """Make the folder outlast a power cut."""
        for path in (*self.path.rglob("*"), self.path, self.path.parent):
            descriptor = os.open(path, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink()


class Store:
    """Its methods block, and may be called from any thread."""

    def __init__(self, root: Path, database: sqlite3.Connection) -> None:
        self.root = root
        self._database = database
        self._writing = threading.Lock()

    def folder(self, job_id: str) -> JobFolder:
        return JobFolder(self.root / "jobs" / job_id)

    def recover(self) -> list[Record]:
        """Every job, oldest first, after finishing what a crash interrupted."""
        records = []
        for (text,) in self._database.execute("SELECT record FROM jobs ORDER BY number").fetchall():
            record = _RECORD.validate_json(text)
            folder = self.folder(record.status.id)
            if not folder.path.exists():
                # On a full disk the row stays until the next start.
                with suppress(sqlite3.OperationalError):
                    self.forget(record.status.id)
                continue
            folder.tidy(record.status.state)
            if not folder.upload.exists():
                record.data_sha256 = ""
            if record.status.state is State.RUNNING:
                record.status = replace(record.status, state=State.QUEUED)
                record.note("Interrupted: the server stopped.")
            records.append(record)
        JobFolder(self.root / "jobs").keep_only(*(self.folder(record.status.id).path for record in records))
        return records

    def save(self, record: Record) -> None:
        """Also brings its count of bytes up to date."""
        folder = self.folder(record.status.id)
        if record.status.state is State.CANCELLED:
            # First, since on a full disk this makes room for the row.
            folder.tidy(State.CANCELLED)
        record.stored_bytes = folder.size() + len(_row(record)[-1])
        with self._writing, self._database:
            self._database.execute(_INSERT, _row(record))

    def forget(self, job_id: str) -> None:
        with self._writing, self._database:
            self._database.execute("DELETE FROM jobs WHERE id = ?", (job_id,))


@contextmanager
def open_store(root: Path) -> Iterator[Store]:
    """Hold a state folder for this process alone."""
    root = root.absolute()
    with ExitStack() as held:
        try:
            _claim(root)
            held.enter_context(FileLock(root / SERVER_LOCK, timeout=0))
            database = held.enter_context(closing(sqlite3.connect(root / DATABASE, check_same_thread=False)))
            _check_format(root, database)
            (root / "jobs").mkdir(exist_ok=True)
        except Timeout:
            raise InputError(f"Another server is using {root}. Stop it or choose another --state.") from None
        except OSError as error:
            raise InputError(f"Cannot keep state in {root}: {error.strerror}. Choose another --state.") from None
        except sqlite3.Error as error:
            raise InputError(
                f"Cannot open {root / DATABASE}: {error}. Restore it from a backup or choose another --state."
            ) from None
        yield Store(root, database)


def _claim(root: Path) -> None:
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    names = {entry.name for entry in root.iterdir()} - {SERVER_LOCK, "lost+found"}
    if names and DATABASE not in names:
        raise _foreign(root)
    root.chmod(0o700)


def _check_format(root: Path, database: sqlite3.Connection) -> None:
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if version > FORMAT_VERSION:
        raise InputError(
            f"{root} holds job state in format {version}, but this version of obn_dist reads only up to "
            f"format {FORMAT_VERSION}. Upgrade obn_dist or choose another --state."
        )
    # Job folders beside an empty database mean that it was lost. Recovery would sweep them all away.
    if version == 0 and (root / "jobs").exists():
        raise _foreign(root)
    # File names and error messages can be sensitive too.
    database.execute("PRAGMA secure_delete = ON")
    if version < FORMAT_VERSION:
        # One transaction, and no file is touched: a crash leaves the old format whole.
        with database:
            database.execute("BEGIN")
            old_rows = database.execute("SELECT * FROM jobs").fetchall() if version else []
            database.execute("DROP TABLE IF EXISTS jobs")
            database.execute("CREATE TABLE jobs (number INTEGER PRIMARY KEY, id TEXT UNIQUE, record TEXT NOT NULL)")
            database.executemany(_INSERT, (_row(_from_format_1(root, *row)) for row in old_rows))
            database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def _from_format_1(root: Path, number: int, size: float, *columns: Any) -> Record:
    names = "id", "request_id", "file_name", "created", "state", "done", "total", "error", "ended"
    row = {"status": dict(zip(names, columns, strict=True)), "settings": None, "number": number, "size": size}
    record = _RECORD.validate_python(row)
    folder = JobFolder(root / "jobs" / record.status.id)
    # A job whose files are damaged fails by itself later, and must not keep the server from starting.
    with suppress(FileNotFoundError, ValueError, KeyError):
        if record.status.state is State.SUCCEEDED:
            record.settings = json.loads((folder.result / "summary.json").read_bytes())["settings"]
            record.finished_bootstrap = record.bootstrap
        elif not record.status.has_ended:
            record.settings = json.loads((folder.path / "settings.json").read_bytes())
            with (folder.upload / record.status.file_name).open("rb") as upload:
                record.data_sha256 = hashlib.file_digest(upload, "sha256").hexdigest()
    record.stored_bytes = folder.size()
    return record


def _foreign(root: Path) -> InputError:
    return InputError(f"{root} holds files but no job database. Give --state a new or empty folder.")
