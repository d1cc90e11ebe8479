"""Keeping finished work as a run goes, so that another run can continue or extend it."""

import json
import re
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import pairwise
from secrets import token_hex
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from obn_dist.analysis.record import Best
from obn_dist.analysis.replicates import write_batches
from obn_dist.graph import Graph
from obn_dist.store import format as files
from obn_dist.store.places import Storage

_FIRST_SAVE_S = 0.5
_SHARE_AT_RISK = 0.01
_LONGEST_UNSAVED_S = 30
"""A long run saves less often, so that it does not leave many thousands of files."""
_MOST_UNSAVED_BYTES = 8 * 2**20
_BATCH_ROWS = 256


class _Block(NamedTuple):
    """Consecutive replicates, stored as one batch of one file."""

    start: int
    stop: int
    file: str
    batch: int


class Collector:
    """Takes what a scheme gives. This one holds a single draw's value, in memory."""

    value: Any = None

    def missing(self) -> list[range]:
        return [range(1)] if self.value is None else []

    def add(self, value: Any) -> None:
        self.value = value

    def save_if_due(self) -> None:
        pass

    def save(self) -> None:
        pass


class Checkpoint(Collector):
    """Batches of numbered draws, in a folder that is marked for them. A file that cannot be read is computed again."""

    def __init__(
        self, place: Storage, wanted: int, on_batch: Callable[[pa.RecordBatch], None] = lambda _: None
    ) -> None:
        """`on_batch` sees each draw once, whether it was stored or is new."""
        self._on_batch = on_batch
        self._place = place
        self._partial = place / files.PARTIAL
        self.wanted = wanted
        self._blocks: list[_Block] = []
        self._unsaved: list[pa.RecordBatch] = []
        self._unsaved_bytes = 0
        self._started = self._saved_at = time.monotonic()

        if files.REPLICATES in place.names():
            self._index(files.REPLICATES)
        for name in self._chunks():
            self._index(name)
        for batch in self.batches():
            on_batch(batch)
        self.done = self.resumed = sum(len(span) for _, span in self._spans())

    def _chunks(self) -> list[str]:
        return [name for name in self._partial.names() if re.fullmatch(files.CHUNK_PATTERN, name)]

    def _open(self, name: str) -> pa.ipc.RecordBatchFileReader:
        return pa.ipc.open_file((self._place if name == files.REPLICATES else self._partial).read(name))

    def _index(self, name: str) -> None:
        try:
            reader = self._open(name)
            self._blocks += [_block(reader.get_batch(at), name, at) for at in range(reader.num_record_batches)]
        except pa.ArrowInvalid:
            return

    def _spans(self) -> Iterator[tuple[_Block, range]]:
        """Each wanted replicate once, although a killed run may have stored it twice."""
        covered = 0
        for block in sorted(self._blocks):
            if span := range(max(block.start, covered), min(block.stop, self.wanted)):
                covered = span.stop
                yield block, span

    def batches(self) -> Iterator[pa.RecordBatch]:
        """Those that are saved, in order."""
        name = reader = None
        for block, span in self._spans():
            if reader is None or block.file != name:
                name, reader = block.file, self._open(block.file)
            yield reader.get_batch(block.batch).slice(span.start - block.start, len(span))

    def missing(self) -> list[range]:
        spans = [range(0), *(span for _, span in self._spans()), range(self.wanted, self.wanted)]
        return [gap for before, after in pairwise(spans) if (gap := range(before.stop, after.start))]

    def add(self, batch: pa.RecordBatch) -> None:
        self._unsaved.append(batch)
        self._unsaved_bytes += batch.nbytes
        self.done += batch.num_rows
        self._on_batch(batch)

    def save_if_due(self) -> None:
        now = time.monotonic()
        interval = min(_FIRST_SAVE_S + _SHARE_AT_RISK * (now - self._started), _LONGEST_UNSAVED_S)
        if now - self._saved_at > interval or self._unsaved_bytes > _MOST_UNSAVED_BYTES:
            self.save()

    def save(self) -> None:
        if not self._unsaved:
            return
        name = f"replicates-{token_hex(8)}.arrow"
        with self._partial.writing(name) as file:
            # Compressing would be most of the driver's work, and would limit how many cores it can feed.
            write_batches(file, self._unsaved, self._unsaved[0].schema, compressed=False)
        self._blocks += [_block(batch, name, at) for at, batch in enumerate(self._unsaved)]
        self._unsaved, self._unsaved_bytes, self._saved_at = [], 0, time.monotonic()

    def merge(self) -> pa.Buffer:
        """Write replicates.arrow. From here until the new summary is written, the folder is unfinished."""
        self.save()
        self._place.remove(files.SUMMARY)
        with self._place.writing(files.REPLICATES) as file:
            write_batches(file, _evenly(self.batches()))
        surplus = {block.file for block in self._blocks if block.stop > self.wanted}
        for name in set(self._chunks()) - surplus:
            self._partial.remove(name)
        return self._place.read(files.REPLICATES)


class BestCheckpoint(Collector):
    """The best network, from an unfinished run or from the finished one that is being extended."""

    def __init__(self, place: Storage, names: tuple[str, ...]) -> None:
        self._partial = place / files.PARTIAL
        with suppress(pa.ArrowInvalid, FileNotFoundError):
            if files.BEST in self._partial.names():
                fitted = files.read_table(self._partial, files.BEST)
                rest = json.loads(fitted.schema.metadata[b"best"])
                self.value = _best(names, pd.DataFrame(rest["network"])[["from", "to"]], rest, fitted)
            elif summary := files.read_json(place, files.SUMMARY):
                network = files.read_table(place, files.NETWORK).to_pandas()
                self.value = _best(names, network, summary, files.read_table(place, files.FITTED))

    def add(self, best: Best) -> None:
        self.value = best
        rest = {"network": best.graph.table().to_dict("list"), "score": best.score, "trace": best.trace}
        text = files.json_text(rest | {"details": best.details}).decode()
        files.write_table(self._partial, files.BEST, best.fitted, best=text)


def _best(names: tuple[str, ...], network: pd.DataFrame, rest: dict[str, Any], fitted: pa.Table) -> Best:
    score = np.nan if rest["score"] is None else rest["score"]
    return Best(Graph.from_table(names, network), score, tuple(rest["trace"]), rest["details"], fitted.to_pandas())


def _block(batch: pa.RecordBatch, file: str, at: int) -> _Block:
    start = batch["replicate"][0].as_py()
    return _Block(start, start + batch.num_rows, file, at)


def _evenly(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Batches of one size, so that the file does not show how the work was divided."""
    held: list[pa.RecordBatch] = []
    rows = 0
    for batch in batches:
        while batch.num_rows:
            held.append(batch[: _BATCH_ROWS - rows])
            batch, rows = batch[held[-1].num_rows :], rows + held[-1].num_rows
            if rows == _BATCH_ROWS:
                yield pa.concat_batches(held)
                held, rows = [], 0
    if held:
        yield pa.concat_batches(held)
