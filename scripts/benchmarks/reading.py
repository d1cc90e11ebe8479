"""Times reading and coding a survey, beside pyarrow's bare read of the same file."""

import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import pyreadstat
from python_calamine import CalamineWorkbook

from obn_dist.reading.loading import load_survey
from obn_dist.settings import DataSettings

_LABELS = pa.array(["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"])
_FORMATS = {
    "csv": (pyarrow.csv.write_csv, pyarrow.csv.read_csv),
    "parquet": (pyarrow.parquet.write_table, pyarrow.parquet.read_table),
    "sav": (lambda table, path: pyreadstat.write_sav(table.to_pandas(), path), pyreadstat.read_sav),
    "xlsx": (
        lambda table, path: table.to_pandas().to_excel(path, index=False),
        lambda path: CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False).to_python(),
    ),
}
_CASES = (
    # format, rows, items, share of gaps, answers as words, target
    ("csv", 1_000_000, 50, 0.0, False, "at most 3"),
    ("csv", 1_000_000, 50, 0.05, False, "at most 3"),
    ("parquet", 1_000_000, 50, 0.05, False, "at most 3"),
    ("csv", 200_000, 50, 0.05, True, ""),
    ("csv", 5_000, 500, 0.05, False, ""),
    ("sav", 50_000, 50, 0.05, False, ""),
    ("xlsx", 5_000, 50, 0.05, False, ""),
)


def survey_table(rows, items, gaps, words):
    rng = np.random.default_rng(0)
    columns = (pa.array(rng.integers(0, 5, rows), mask=rng.random(rows) < gaps) for _ in range(items))
    return pa.table({f"q{at}": _LABELS.take(column) if words else column for at, column in enumerate(columns)})


def seconds(work, *arguments):
    spent = []
    for _ in range(3):
        start = time.perf_counter()
        work(*arguments)
        spent.append(time.perf_counter() - start)
    return min(spent)


def main():
    print("| File | The library's bare read, s | Read and coded, s | Ratio | Target |\n|---|---|---|---|---|")
    for ending, rows, items, gaps, words, target in _CASES:
        write, read = _FORMATS[ending]
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, f"survey.{ending}")
            write(survey_table(rows, items, gaps, words), path)
            bare, ours = seconds(read, path), seconds(load_survey, path, DataSettings())
        title = f"{ending}, {rows:,} × {items}, {'words' if words else 'codes'}, {gaps:.0%} gaps"
        print(f"| {title} | {bare:.2f} | {ours:.2f} | {ours / bare:.1f} | {target} |", flush=True)


if __name__ == "__main__":
    main()
