"""What the public files give, how often clean surveys stop and spoiled ones do, damaged files, and the limits."""

import gzip
import os
import tempfile
import time
from collections import Counter
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from obn_dist import InputError, inspect
from obn_dist.reading import table as limits
from obn_dist.reading.loading import load_survey
from obn_dist.reading.roles import LONE
from obn_dist.settings import DataSettings
from scripts.verify.targets import expect, heading, row, verify
from tests.reading.damage import outcomes, sound_files
from tests.reading.questionnaires import clean_survey, with_non_answers

_HARMLESS = {"constant", LONE}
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


def needless_stops():
    """The rules were chosen on seeds below 20,000."""
    heading("Rows of a clean survey", "Surveys", "Needless stops", "Lost an item to a rule", "Target")
    for rows, count in ((100, 1_000), (300, 600), (1_000, 400), (5_000, 200), (50_000, 100)):
        found = (inspect(clean_survey(20_000 + seed, rows)) for seed in range(count))
        stops, losses = np.mean([(bool(one.problem), bool(set(one.left_out.values()) - _HARMLESS)) for one in found], 0)
        row(f"{rows:,}", count, f"{stops:.1%}", f"{losses:.1%}", "at most 2%")
        expect(stops + losses <= 0.02, f"at most 2% of the clean surveys of {rows:,} rows stop or lose an item")


def planted_codes():
    """A code for no answer is put into real answers, and must not end as a level."""
    folder = Path(os.environ["OBN_REFERENCE_DIR"], "data")
    files = [folder / "bfi.csv", *sorted(folder.glob("questionnaires/*.csv.gz"))]
    frames = [pd.read_csv(path).filter(regex=r"\d$") for path in files]
    heading("Planted code", "Share of cells", "Caught in 200 rows", "In 1,000", "In 2,800")
    for at_top, share in ((False, 0.005), (False, 0.05), (True, 0.01), (True, 0.07)):
        rates = []
        for rows in (200, 1_000, 2_800):
            caught = []
            for frame, seed in product(frames, range(10, 15)):
                code = frame.max(axis=None) + 1 if at_top else 0
                items = inspect(with_non_answers(frame.sample(rows, random_state=seed), code, share, seed)).items
                caught.append(not any(code in levels for levels in items["levels"]))
            rates.append(np.mean(caught))
        row("after the top" if at_top else "0", f"{share:.1%}", *(f"{rate:.0%}" for rate in rates))
        expect(min(rates[1:]) >= 0.9, f"a code in {share:.1%} of the cells is caught from 1,000 rows on")


def damaged_files(folder):
    found = sum((outcomes(path, seed=7, count=60) for path in sound_files(folder)), Counter())
    heading("Outcome of a damaged file", "Files")
    for outcome, count in found.items():
        row(outcome, count)
    expect(set(found) <= {"result", "message"}, "every damaged file gives a result or a message")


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
    needless_stops()
    planted_codes()
    for check in (damaged_files, refusals):
        with tempfile.TemporaryDirectory() as folder:
            check(Path(folder))


if __name__ == "__main__":
    verify(main)
