"""One default search, as a whole command, on simulated surveys at the largest sizes and a tenth of their rows."""

import tempfile
from pathlib import Path

import obn_dist
from obn_dist.analysis.agreement import shd
from scripts.benchmarks.commands import obn
from scripts.verify.targets import heading, row

_TRAITS = {"design": "traits", "traits": 5, "items_per_trait": 10, "arrows": 20}
_WIDE_TRAITS = {"design": "traits", "traits": 20, "items_per_trait": 25, "arrows": 200}
_SURVEYS = (
    (100_000, _TRAITS),
    (1_000_000, _TRAITS),
    (5_000, _WIDE_TRAITS),
    (100_000, {"items": 50}),
    (1_000_000, {"items": 50}),
    (1_000_000, {"items": 50, "edge_probability": 0.18}),
    (500, {"items": 500}),
    (5_000, {"items": 500}),
)
"""Those without traits are learned with `--traits none`."""


def main():
    heading("Rows", "Items", "Traits found", "True edges", "SHD", "Seconds", "Of which the search", "Cores busy", "MB")
    for rows, design in _SURVEYS:
        truth = obn_dist.simulate(rows=rows, **design)
        items, traits = truth.slopes.shape
        with tempfile.TemporaryDirectory() as folder:
            truth.data.to_parquet(data := Path(folder, "survey.parquet"))
            cost = obn(
                "learn",
                data,
                "--bootstrap",
                0,
                "--traits",
                "auto" if traits else "none",
                "--out",
                Path(folder, "out"),
                memory=True,
            )
            result = obn_dist.load(Path(folder, "out"))
        timings, wrong = result.summary["timings"], shd(result.network.edges, set(map(tuple, truth.edges.values)))
        found, search = f"{len(result.summary['traits'])} of {traits}", timings["search_s"]
        costs = (
            f"{cost.seconds:.0f}",
            f"{search:.0f}",
            f"{timings['task_cpu_s'] / search:.1f}",
            f"{cost.proportional_mb:,.0f}",
        )
        row(f"{rows:,}", items, found, len(truth.edges), wrong, *costs)


if __name__ == "__main__":
    main()
