"""The graphs of the resamples, kept as an Arrow file and decoded a batch at a time."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from obn_dist.arrays import Edges, Floats, Ints
from obn_dist.graph import Graph

_EDGE = pa.struct([("from", pa.string()), ("to", pa.string())])
SCHEMA = pa.schema(
    [
        ("replicate", pa.int64()),
        ("score", pa.float64()),
        ("edges", pa.list_(_EDGE)),
        ("estimates", pa.list_(pa.float64())),
    ]
)


@dataclass(frozen=True, eq=False)
class Replicate:
    index: int
    score: float
    graph: Graph
    """Over the items sorted by name."""
    estimates: Floats
    """From `model.stored.pack`."""


def encode(replicates: Sequence[Replicate]) -> pa.RecordBatch:
    each = [replicate.graph.edges for replicate in replicates]
    edges, known = np.concatenate(each), pa.array(replicates[0].graph.names, pa.string())
    pairs = pa.StructArray.from_arrays([known.take(edges[:, 0]), known.take(edges[:, 1])], fields=list(_EDGE))
    offsets = np.cumsum([0, *map(len, each)], dtype=np.int32)
    columns = [
        [replicate.index for replicate in replicates],
        [replicate.score for replicate in replicates],
        pa.ListArray.from_arrays(offsets, pairs),
        [replicate.estimates for replicate in replicates],
    ]
    return pa.record_batch(columns, schema=SCHEMA)


def edge_rows(batch: pa.RecordBatch, names: Sequence[str]) -> tuple[Ints, Edges]:
    """All edges of a batch, and for each the row that it belongs to."""
    known = pa.array(names, pa.string())
    ends = [pc.index_in(end, known).to_numpy() for end in batch["edges"].flatten().flatten()]
    return pc.list_parent_indices(batch["edges"]).to_numpy(), np.column_stack(ends)


def decode(batches: Iterable[pa.RecordBatch], names: Sequence[str]) -> Iterator[Replicate]:
    for batch in batches:
        owners, edges = edge_rows(batch, names)
        graphs = np.split(edges, np.searchsorted(owners, np.arange(1, batch.num_rows)))
        for index, score, own, estimates in zip(
            batch["replicate"], batch["score"], graphs, batch["estimates"], strict=True
        ):
            yield Replicate(index.as_py(), score.as_py(), Graph.from_edges(names, own), estimates.values.to_numpy())


def write_batches(
    file: Any, batches: Iterable[pa.RecordBatch], schema: pa.Schema = SCHEMA, compressed: bool = True
) -> None:
    options = pa.ipc.IpcWriteOptions(compression="zstd" if compressed else None, use_threads=False)
    with pa.ipc.new_file(file, schema, options=options) as writer:
        for batch in batches:
            writer.write_batch(batch)


@dataclass(frozen=True, eq=False)
class Replicates:
    """In the order of their indices."""

    names: tuple[str, ...]
    """The items, sorted by name."""
    content: pa.Buffer
    """replicates.arrow. It is mapped from disk where possible, so a long run need not fit in memory."""

    def batches(self) -> Iterator[pa.RecordBatch]:
        reader = pa.ipc.open_file(self.content)
        return (reader.get_batch(at) for at in range(reader.num_record_batches))

    @cached_property
    def _count(self) -> int:
        return sum(batch.num_rows for batch in self.batches())

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Replicate]:
        return decode(self.batches(), self.names)

    def to_pandas(self) -> pd.DataFrame:
        return pa.ipc.open_file(self.content).read_pandas()


def intervals(values: list[Floats], shape: tuple[int, ...]) -> tuple[Floats, Floats, Ints]:
    """95% percentile intervals over the replicates that are not NaN, and how many those are."""
    stacked = np.sort(np.reshape(values, (len(values), *shape)), axis=0)
    counts = np.isfinite(stacked).sum(axis=0)
    lower, upper = np.full((2, *shape), np.nan)
    for count in np.unique(counts[counts > 1]):
        # The (B + 1) p-th smallest, so that few replicates do not shorten the interval.
        bounds = np.quantile(stacked[:count, counts == count], [0.025, 0.975], axis=0, method="weibull")
        lower[counts == count], upper[counts == count] = bounds
    return lower, upper, counts
