"""Where a result's files live: a local folder, an object store, or memory. Files appear whole or not at all."""

import os
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, Protocol

import pyarrow as pa
from filelock import FileLock, Timeout

from obn_dist.errors import InputError
from obn_dist.files import UNFINISHED, whole_file

Location = str | os.PathLike[str]

_LOCK = ".obn-lock"


class Storage(Protocol):
    """Names are relative and use '/'. `str(place)` is for messages."""

    def __truediv__(self, name: str) -> "Storage": ...

    def names(self) -> list[str]:
        """Of the files and folders directly here; none if the place does not exist."""

    def read(self, name: str) -> pa.Buffer: ...

    def writing(self, name: str) -> AbstractContextManager[Any]: ...

    def remove(self, name: str) -> None:
        """A file, if it exists."""

    def tidy(self) -> None:
        """Remove what a killed writer left, and the folder itself if that empties it."""

    def reserved(self) -> AbstractContextManager[None]:
        """Keeps other runs out, where the place has locks."""


class Folder:
    def __init__(self, path: Path) -> None:
        self._path = path

    def __str__(self) -> str:
        return str(self._path)

    def __truediv__(self, name: str) -> "Folder":
        return Folder(self._path / name)

    def names(self) -> list[str]:
        found = [path.name for path in self._path.iterdir()] if self._path.is_dir() else []
        return sorted(name for name in found if name != _LOCK and not name.endswith(UNFINISHED))

    def read(self, name: str) -> pa.Buffer:
        if sys.platform == "win32":  # There, a mapped file can be neither replaced nor removed.
            return pa.py_buffer((self._path / name).read_bytes())
        with pa.memory_map(os.fsencode(self._path / name)) as file:
            return file.read_buffer()

    def writing(self, name: str) -> AbstractContextManager[Any]:
        return whole_file(self._path / name)

    def remove(self, name: str) -> None:
        (self._path / name).unlink(missing_ok=True)

    def tidy(self) -> None:
        for draft in self._path.glob(f".*{UNFINISHED}"):
            draft.unlink()
        with suppress(OSError):
            self._path.rmdir()

    @contextmanager
    def reserved(self) -> Iterator[None]:
        lock = FileLock(self._path / _LOCK, blocking=False)
        made = [folder for folder in (self._path, *self._path.parents) if not os.path.lexists(folder)]
        try:
            self._path.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except Timeout:
            raise InputError(f"Another run is writing to {self}. Wait for it, or choose another --out.") from None
        except OSError as error:
            cause = "it is a file" if self._path.is_file() else error.strerror
            raise InputError(f"Cannot write to the folder {self}: {cause}. Choose another --out.") from error
        try:
            yield
        finally:
            # Removed while it is held, so that nobody locks a file that is about to go. Windows forbids that.
            if sys.platform == "win32":
                lock.release()
            with suppress(PermissionError):
                self.remove(_LOCK)
            lock.release()
            with suppress(OSError):  # Unless something was written there.
                for folder in made:
                    folder.rmdir()


class Bucket:
    """Any URI that `pyarrow.fs` knows."""

    def __init__(self, system: Any, path: str, shown: str) -> None:
        self._system = system
        self._path = path.rstrip("/")
        self._shown = shown.rstrip("/")

    def __str__(self) -> str:
        return self._shown

    def __truediv__(self, name: str) -> "Bucket":
        return Bucket(self._system, f"{self._path}/{name}", f"{self._shown}/{name}")

    def names(self) -> list[str]:
        from pyarrow.fs import FileSelector

        found = self._system.get_file_info(FileSelector(self._path, allow_not_found=True))
        return sorted(info.base_name for info in found)

    def read(self, name: str) -> pa.Buffer:
        with self._system.open_input_stream(f"{self._path}/{name}", compression=None) as file:
            return file.read_buffer()

    @contextmanager
    def writing(self, name: str) -> Iterator[Any]:
        from pyarrow.fs import copy_files

        # Closing a remote stream publishes it, even halfway through an interrupt. So only a whole file is sent.
        with tempfile.TemporaryDirectory() as folder:
            with (staged := Path(folder, "staged")).open("wb") as file:
                yield file
            copy_files(str(staged), f"{self._path}/{name}", destination_filesystem=self._system)

    def remove(self, name: str) -> None:
        with suppress(FileNotFoundError):
            self._system.delete_file(f"{self._path}/{name}")

    def tidy(self) -> None:
        # Removing a folder's last file leaves a marker in its place.
        if not self.names():
            with suppress(OSError):
                self._system.delete_dir(self._path)

    @contextmanager
    def reserved(self) -> Iterator[None]:
        try:
            self._system.create_dir(self._path)
        except OSError as error:
            raise InputError(f"Cannot write to {self}: {error}. Check the bucket and your access to it.") from None
        yield


class Memory:
    """For a run that is not saved."""

    def __init__(self) -> None:
        self._files: dict[str, pa.Buffer] = {}
        self._folders: dict[str, Memory] = {}

    def __truediv__(self, name: str) -> "Memory":
        return self._folders.setdefault(name, Memory())

    def names(self) -> list[str]:
        return sorted([*self._files, *(name for name, folder in self._folders.items() if folder.names())])

    def read(self, name: str) -> pa.Buffer:
        return self._files[name]

    @contextmanager
    def writing(self, name: str) -> Iterator[Any]:
        file = pa.BufferOutputStream()
        yield file
        self._files[name] = file.getvalue()

    def remove(self, name: str) -> None:
        self._files.pop(name, None)

    def tidy(self) -> None:
        pass

    def reserved(self) -> AbstractContextManager[None]:
        return nullcontext()


def place_of(location: Location | Storage | None) -> Storage:
    if not isinstance(location, str | os.PathLike):
        return Memory() if location is None else location
    text = os.fspath(location)
    if not text:
        raise InputError("The name of the result folder is empty. Name a folder.")
    if not re.match(r"\w+://", text):
        return Folder(Path(text).expanduser())

    from pyarrow.fs import FileSystem, LocalFileSystem

    # A URI may hold keys, before its '@' or in its query.
    shown = re.sub(r"(?<=://).*@", "", text).partition("?")[0]
    try:
        system, path = FileSystem.from_uri(text)
    except (OSError, pa.ArrowException) as error:
        cause = str(error).replace(text, shown)
        raise InputError(f"Cannot use {shown}: {cause}. Name a folder, or s3://bucket/folder.") from None
    return Folder(Path(path)) if isinstance(system, LocalFileSystem) else Bucket(system, path, shown)


def write(place: Storage, name: str, content: str | bytes | pa.Buffer) -> None:
    with place.writing(name) as file:
        file.write(content.encode() if isinstance(content, str) else content)
