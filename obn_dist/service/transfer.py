"""A client's files on their way up and down."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from io import BytesIO
from itertools import groupby
from pathlib import Path
from typing import Any, BinaryIO

from obn_dist.errors import InputError
from obn_dist.service.generated import jobs_pb2 as pb
from obn_dist.service.options import CHUNK_BYTES

FRAME_FILE_NAME = "table.arrow"


@dataclass(frozen=True)
class Upload:
    """Can be sent any number of times."""

    file_name: str
    size: int
    content: Path | bytes

    @classmethod
    def of(cls, data: Any, has_codebook: bool = False) -> "Upload":
        if not isinstance(data, str | os.PathLike):
            content = _as_arrow_file(data)
            return cls(FRAME_FILE_NAME, len(content), content)
        path = Path(data).expanduser()
        if path.exists() and not path.is_file():
            raise InputError(f"{data} is not a regular file. Name the survey's file.")
        try:
            with path.open("rb") as file:
                size = file.seek(0, os.SEEK_END)
        except OSError as error:
            raise InputError(f"Cannot read {data}: {error.strerror}. Check the path.") from None
        if path.suffix.lower() == ".sas7bdat" and not has_codebook:
            _refuse_catalog(path)
        # A server takes a backslash for a folder, and protobuf refuses a name that is not UTF-8.
        return cls(path.name.replace("\\", "_").encode(errors="replace").decode(), size, path)

    def parts(self, **header: Any) -> Iterator[pb.SubmitJobRequest]:
        yield pb.SubmitJobRequest(header=pb.SubmitJobHeader(file_name=self.file_name, size_bytes=self.size, **header))
        with self._open() as file:
            while chunk := file.read(CHUNK_BYTES):
                yield pb.SubmitJobRequest(chunk=chunk)

    def _open(self) -> BinaryIO:
        return self.content.open("rb") if isinstance(self.content, Path) else BytesIO(self.content)


def _refuse_catalog(data: Path) -> None:
    """Without the labels, the server could read the answers differently from a local run."""
    from obn_dist.reading.readers.statistical import sas_catalog

    if catalog := sas_catalog(data):
        raise InputError(
            f"The value labels in {catalog} cannot be sent with the data. "
            "Write them to a codebook with 'obn inspect --out', and pass it with --codebook."
        )


def _as_arrow_file(frame: Any) -> bytes:
    from pyarrow import feather

    from obn_dist.reading.table import to_arrow

    file = BytesIO()
    # The file format allows one dictionary per column.
    feather.write_feather(to_arrow(frame).unify_dictionaries(), file)
    return file.getvalue()


def receive_files(parts: Iterable[pb.DownloadResultResponse], folder: Path) -> None:
    for name, chunks in groupby(parts, lambda part: part.path):
        path = folder / name
        if folder.resolve() not in path.resolve().parents:
            raise InputError(f"The server sent a file outside the result folder, {name!r}. Check --server.")
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            file.writelines(part.chunk for part in chunks)
