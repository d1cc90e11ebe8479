"""What the public files give with no options, and how quickly input past each limit is refused."""

import gzip
import os
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from obn_dist import InputError
from obn_dist.reading import table as limits
from obn_dist.reading.loading import load_survey
from obn_dist.settings import DataSettings
from scripts.verify.targets import expect, heading, row, verify

_EXPECTED_ITEMS = {
    "ocd_depression_24.csv": 24,
    "sachs_853_tertiles.csv": 11,
    "bfi.csv": 25,
    "spi.csv.gz": 135,
    "pisa2009_items.csv.gz": 80,
    "EFC.sav": 9,
    "DPQ_J.XPT": 9,
    "nhanes2017_phq9_design.csv": 9,
    "nonvoters_data.csv": 65,
    "religion-survey-results.csv": 40,
}


def public_files():
    heading("File", "Items", "Expected", "Levels", "Rows read", "Rows used")
    for name, expected in _EXPECTED_ITEMS.items():
        survey = load_survey(Path(os.environ["OBN_REFERENCE_DIR"], "data", name), DataSettings())
        levels = ", ".join(map(str, sorted({len(item.levels) for item in survey.items})))
        row(name, len(survey.items), expected, levels, f"{survey.rows_read:,}", f"{survey.rows_used:,}")
        expect(len(survey.items) == expected, f"{name} gives {expected} items")


def wide_text(columns):
    rows = [[f"q{at}" for at in range(columns)], *([str(level)] * columns for level in (1, 2, 3) * 10)]
    return "\n".join(map(",".join, rows)).encode()


def refusals(folder):
    rows = limits.MOST_ROWS + 1_000
    pyarrow.parquet.write_table(pa.table(dict.fromkeys("ab", np.ones(rows, np.int8))), folder / "rows.parquet")
    (folder / "rows.csv").write_bytes(b"a,b\n" + b"1,2\n2,1\n" * (rows // 2))
    (folder / "columns.csv").write_bytes(wide_text(limits.MOST_COLUMNS + 1))
    (folder / "items.csv").write_bytes(wide_text(limits.MOST_ITEMS + 1))
    (folder / "unpacked.csv.gz").write_bytes(gzip.compress(b"1,2\n" * 2**22) * 640)
    heading("Input past a limit", "CPU seconds", "Message")
    for path in sorted(folder.iterdir()):
        start, message = time.process_time(), None
        try:
            load_survey(path, DataSettings())
        except InputError as error:
            message = str(error).partition(". ")[0]
        row(path.name, f"{time.process_time() - start:.2f}", message or "not refused")
        expect(message, f"{path.name} is refused")


def main():
    public_files()
    with tempfile.TemporaryDirectory() as folder:
        refusals(Path(folder))


if __name__ == "__main__":
    verify(main)
