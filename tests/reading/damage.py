"""Seeded mutations of a small survey in every format."""

import datetime
import gzip
import random
import shutil
from collections import Counter
from pathlib import Path

import pandas as pd
import pyreadstat

import obn_dist
from obn_dist import InputError
from tests.reading.questionnaires import related
from tests.reading.tables import AGREEMENT

STORED = Path(__file__).with_name("stored")


def sound_files(folder):
    codes = related(range(1, 5), 4, rows=40).astype(float)
    frame = codes.assign(town=["Ulm", "Köln"] * 20, day=datetime.datetime(2024, 1, 2))
    typed = frame.assign(mood=pd.Categorical.from_codes(codes["q1"].astype(int) - 1, AGREEMENT, ordered=True))
    labels = {name: dict(enumerate(AGREEMENT, start=1)) for name in codes}
    pyreadstat.write_sav(frame, folder / "a.sav", variable_value_labels=labels, missing_ranges={"q1": [9]})
    pyreadstat.write_sav(frame, folder / "b.sav", variable_value_labels=labels, row_compress=True)
    pyreadstat.write_sav(frame, folder / "a.zsav", compress=True)
    pyreadstat.write_dta(frame, folder / "a.dta", variable_value_labels=labels)
    pyreadstat.write_xport(frame, folder / "a.xpt")
    typed.to_csv(folder / "a.csv", index=False)
    typed.to_csv(folder / "a.txt", sep=" ")
    typed.to_csv(folder / "a.csv.gz", index=False)
    typed.to_excel(folder / "a.xlsx", index=False)
    typed.to_parquet(folder / "a.parquet", compression=None)
    typed.to_feather(folder / "a.arrow", compression="uncompressed")
    typed.to_feather(folder / "b.arrow")
    for name in ("made-up.sas7bdat", "matrix.rds", "workspace.RData"):
        shutil.copy(STORED / name, folder)
    # Unpacked, so that the damage gets past the checksum.
    (folder / "workspace.RData").write_bytes(gzip.decompress((STORED / "workspace.RData").read_bytes()))
    return sorted(folder.iterdir())


def mutated(content, rng):
    content = bytearray(content)
    for _ in range(rng.choice([1, 1, 2, 8])):
        at = rng.randrange(min(len(content), rng.choice([1000, len(content)])))
        kind = rng.randrange(10)
        if kind < 5:
            content[at] = rng.randrange(256)
        elif kind < 8:
            content[at : at + 4] = rng.choice([b"\xff\xff\xff\xff", b"\xff\xff\xff\x7f", bytes(4), b"\0\0\1\0"])
        else:
            del content[at + 1 : at + 1 + rng.choice([1, 8, len(content)])]
    return bytes(content)


def outcomes(path, seed, count):
    """How often each outcome arose. Anything but a result or a message is named by its error."""
    rng, content, found = random.Random(f"{seed} {path.name}"), path.read_bytes(), Counter()
    target = path.with_name(f"damaged-{path.name}")
    for _ in range(count):
        target.write_bytes(mutated(content, rng))
        try:
            repr(obn_dist.inspect(target))
            found["result"] += 1
        except InputError:
            found["message"] += 1
        except Exception as error:
            found[repr(error)[:200]] += 1
    return found
