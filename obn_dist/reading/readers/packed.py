"""A file's bytes, unpacked if it is compressed, within the size limit."""

import bz2
import gzip
import lzma
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from obn_dist.errors import InputError
from obn_dist.reading.table import check_bytes

_HELD_UNMEASURED = 2**27
"""A file that unpacks to more is measured first, so that one past the limit never fills the memory."""
_BLOCK = 2**22
R_ENDINGS = (".rds", ".rda", ".rdata")
"""R packs its files without saying so in their names."""


@dataclass(frozen=True)
class Packing:
    signature: bytes
    open: Callable[[Path], Any]


def _open_zip(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        members = [
            member
            for member in archive.infolist()
            if not member.is_dir() and not Path(member.filename).name.startswith(".")
        ]
        if len(members) != 1:
            raise InputError(f"{path} holds {len(members)} files. Unpack it, and name the one with the data.")
        check_bytes(members[0].file_size)
        return archive.open(members[0])


PACKINGS = {
    ".gz": Packing(b"\x1f\x8b", gzip.open),
    ".bz2": Packing(b"BZh", bz2.open),
    ".xz": Packing(b"\xfd7zXZ", lzma.open),
    ".zst": Packing(b"\x28\xb5\x2f\xfd", lambda path: pa.input_stream(path, compression="zstd")),
    ".zip": Packing(b"PK\x03\x04", _open_zip),
}


def unpacked_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        start = file.read(8)
    named = (packing for ending, packing in PACKINGS.items() if path.suffix.lower() in (ending, *R_ENDINGS))
    packing = next((packing for packing in named if start.startswith(packing.signature)), None)
    if packing is None:
        check_bytes(path.stat().st_size)
        return path.read_bytes()
    with packing.open(path) as file:
        content = file.read(_HELD_UNMEASURED)
        size = len(content)
        while block := file.read(_BLOCK):
            size += len(block)
            check_bytes(size)
    check_bytes(size)
    if size == len(content):
        return content
    with packing.open(path) as file:
        return file.read(size)
