"""One fit of pc, cbn and osem on one core, beside bnlearn: `python -m scripts.benchmarks.methods [--full]`.

bnlearn's PC needs many minutes on spi. Without --full it is stopped once it has taken six times as long as ours.
"""

import os
import sys
from collections.abc import Iterator
from math import ceil
from pathlib import Path
from time import process_time
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from obn_dist.analysis.pipeline import Pipeline
from obn_dist.reading.loading import load_survey
from obn_dist.settings import Settings
from obn_dist.streams import FULL_DATA
from obn_dist.study.tables import markdown_table
from scripts.benchmarks.peer import bnlearn_run

_PC = 'pc.stable(data, test = "jt", alpha = 0.01)'
_ONE_CLIMB = "cpdag(hc(data))"
_TEN_CLIMBS = """
starts <- c(list(empty.graph(nodes)), random.graph(nodes, num = 9, method = "ordered", prob = 1 / length(nodes)))
found <- lapply(starts, function(start) hc(data, start = start))
cpdag(found[[which.max(sapply(found, score, data = data))]])
"""


def surveys() -> dict[str, pd.DataFrame]:
    folder = Path(os.environ["OBN_REFERENCE_DIR"], "data")
    return {
        "OCD": pd.read_csv(folder / "ocd_depression_24.csv"),
        "bfi": pd.read_csv(folder / "bfi.csv").filter(regex="^[ACENO][1-5]$").dropna().astype(int),
        "spi": pd.read_csv(folder / "spi.csv.gz").filter(like="q_"),
    }


def time_fit(frame: pd.DataFrame, **options: Any) -> tuple[float, int]:
    """CPU seconds from coded answers to the graph, and its number of edges."""
    settings = Settings(columns=("*",), **options)
    small, pipeline = (Pipeline(load_survey(part, settings), settings) for part in (frame.iloc[:, :5], frame))
    small.solve(FULL_DATA)
    start, repeats = process_time(), 0
    while process_time() - start < 0.5:
        found = pipeline.solve(FULL_DATA)
        repeats += 1
    return (process_time() - start) / repeats, len({frozenset(edge) for edge in found.graph.edges.tolist()})


def measure(full: bool) -> Iterator[list[object]]:
    for name, frame in surveys().items():
        for label, options, expression in [
            ("pc", {"method": "pc"}, _PC),
            ("cbn, one climb", {"method": "cbn", "search": "hill-climb", "restarts": 1}, _ONE_CLIMB),
            ("cbn, ten climbs", {"method": "cbn", "search": "hill-climb", "restarts": 10}, _TEN_CLIMBS),
        ]:
            seconds, edges = time_fit(frame, **options)
            if expression == _PC and name == "spi" and not full:
                limit = f"setTimeLimit(cpu = {6 * seconds}, transient = TRUE)"
                expression = f"tryCatch({{ {limit}; {_PC} }}, error = function(e) {{ setTimeLimit(); NULL }})"
            peer, peer_edges = bnlearn_run(frame, expression, ceil(0.1 / seconds), ordered=label == "pc")
            over = "over " * (peer_edges == "NA")
            ratio = f"{over}{peer / seconds:.1f}x"
            yield [label, name, f"{seconds:.3g}", edges, f"{over}{peer:.3g}", peer_edges, ratio, "5x"]
        if name == "OCD":
            seconds, edges = time_fit(frame, method="osem")
            yield ["osem", name, f"{seconds:.3g}", edges, "", "", "", "5 s"]


def main() -> None:
    header = ["Method", "Survey", "CPU seconds", "Edges", "bnlearn's seconds", "Its edges", "Speed-up", "Target"]
    with threadpool_limits(1):
        print(markdown_table(header, measure("--full" in sys.argv)))


if __name__ == "__main__":
    main()
