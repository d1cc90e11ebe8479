"""Parquet and Arrow files. Their size is checked before they are unpacked."""

from collections.abc import Iterable

import pyarrow as pa
import pyarrow.parquet as pq

from obn_dist.reading.readers.formats import Source
from obn_dist.reading.table import Table, check_shape


def read_parquet(source: Source) -> Table:
    with pq.ParquetFile(source.path) as file:
        check_shape(file.metadata.num_rows, file.metadata.num_columns)
        return _without_index(file.read())


def read_arrow(source: Source) -> Table:
    with pa.OSFile(str(source.path)) as file:
        reader = pa.ipc.open_file(file)
        return _gather(map(reader.get_batch, range(reader.num_record_batches)), reader.schema)


def read_arrow_stream(source: Source) -> Table:
    with pa.OSFile(str(source.path)) as file:
        reader = pa.ipc.open_stream(file)
        return _gather(reader, reader.schema)


def _gather(batches: Iterable[pa.RecordBatch], schema: pa.Schema) -> Table:
    gathered, rows = [], 0
    for batch in batches:
        rows += batch.num_rows
        check_shape(rows, len(schema))
        gathered.append(batch)
    return _without_index(pa.Table.from_batches(gathered, schema))


def _without_index(data: pa.Table) -> Table:
    """pandas saves an unnamed index as a column."""
    # Arrow trusts a file's offsets and indices, and would read past its buffers later.
    data.validate(full=True)
    kept = [at for at, name in enumerate(data.column_names) if not name.startswith("__index_level_")]
    return Table(data.select(kept))
