"""Times the peers, such as bnlearn, through Rscript (on PATH, or named by OBN_RSCRIPT)."""

import os
import shutil
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd

TEN_CLIMBS = """
resample <- data[sample(nrow(data), replace = TRUE), ]
hc(resample, start = empty.graph(nodes))
for (k in 1:9) hc(resample, start = random.graph(nodes, method = "ordered", prob = 1 / length(nodes)))
"""
_PROGRAM = """
suppressMessages(library({library}))
data <- read.csv(commandArgs(TRUE)[1], check.names = FALSE)
data[] <- lapply(data, factor, ordered = {ordered})
nodes <- names(data)
set.seed(1)
work <- function() {{ {expression} }}
spent <- system.time(for (i in seq_len({repeats})) last <- suppressWarnings(work()))
cat((spent[["user.self"]] + spent[["sys.self"]]) / {repeats}, if (inherits(last, "bn")) narcs(last) else NA)
"""


def r_run(library: str, frame: pd.DataFrame, expression: str, repeats: int, ordered: bool = False) -> tuple[float, str]:
    """CPU seconds per evaluation of an R expression over `data`, and the last network's edge count."""
    rscript = os.environ.get("OBN_RSCRIPT") or shutil.which("Rscript")
    if not rscript:
        raise SystemExit(f"This needs R with {library} (conda-forge: r-{library}). Name its Rscript in OBN_RSCRIPT.")
    with tempfile.TemporaryDirectory() as folder:
        data, program = Path(folder, "data.csv"), Path(folder, "peer.R")
        frame.to_csv(data, index=False)
        program.write_text(
            _PROGRAM.format(library=library, ordered=str(ordered).upper(), expression=expression, repeats=repeats)
        )
        seconds, edges = subprocess.check_output([rscript, program, data], text=True).split()
    return float(seconds), edges


bnlearn_run = partial(r_run, "bnlearn")


def bnlearn_seconds(frame: pd.DataFrame, expression: str, repeats: int, ordered: bool = False) -> float:
    return bnlearn_run(frame, expression, repeats, ordered)[0]
