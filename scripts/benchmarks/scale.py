"""One default search, as a whole command, on simulated surveys at the largest sizes and a tenth of their rows."""

import tempfile
from pathlib import Path

import obn_dist
from obn_dist.analysis.agreement import shd
from scripts.benchmarks.commands import obn

_SURVEYS = (
    (100_000, 50, None),
    (1_000_000, 50, None),
    (1_000_000, 50, 0.18),
    (500, 500, None),
    (5_000, 500, None),
)


def main():
    print("| Rows | Items | True edges | SHD | Seconds | Of which the search | Cores busy in it | Peak MB |")
    print("|---|---|---|---|---|---|---|---|")
    for rows, items, edge_probability in _SURVEYS:
        truth = obn_dist.simulate(items=items, rows=rows, edge_probability=edge_probability)
        with tempfile.TemporaryDirectory() as folder:
            truth.data.to_parquet(data := Path(folder, "survey.parquet"))
            cost = obn("learn", data, "--bootstrap", 0, "--out", Path(folder, "out"), memory=True)
            result = obn_dist.load(Path(folder, "out"))
        timings, wrong = result.summary["timings"], shd(result.network.edges, set(map(tuple, truth.edges.values)))
        print(
            f"| {rows:,} | {items} | {len(truth.edges)} | {wrong} | {cost.seconds:.0f} | {timings['search_s']:.0f} "
            f"| {timings['task_cpu_s'] / timings['search_s']:.1f} | {cost.proportional_mb:,.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
