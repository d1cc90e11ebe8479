"""Wall time and peak memory of whole `obn learn` commands on the OCD data, and the gain from a second worker."""

import json
import os
import tempfile
from pathlib import Path

from scripts.benchmarks.commands import obn

_PAPER = ["--traits", "none", "--search", "hill-climb", "--criterion", "bic", "--bootstrap", "500", "--restarts", "10"]
_LONG_RUN_CPU_S = 180
_RAY_AT_ONCE = "from obn_dist.cluster import scheduler; scheduler.RAY_START_S = 0; "


def measure(*words, **how):
    data = Path(os.environ["OBN_REFERENCE_DIR"], "data", "ocd_depression_24.csv")
    with tempfile.TemporaryDirectory() as out:
        cost = obn("learn", data, "--out", out, *words, **how)
        return cost, json.loads(Path(out, "summary.json").read_text())


def print_row(name, cost, summary, target=""):
    where = "Ray" if set(summary["tasks"]) - {"in process"} else "in process"
    memory = f"{cost.proportional_mb:,.0f} | {cost.resident_mb:,.0f}" if cost.resident_mb else " | "
    print(f"| {name} | {where} | {cost.seconds:.1f} | {memory} | {target} |")


def main():
    for search in ("order", "hill-climb"):
        measure("--bootstrap", 1, "--search", search)
    print("| Command | Tasks ran | Seconds | Peak MB (PSS) | Peak MB (sum of RSS) | Target |")
    print("|---|---|---|---|---|---|")
    print_row("The paper's analysis", *measure(*_PAPER, memory=True))
    on_ray = measure(*_PAPER, "--workers", 2, prefix=_RAY_AT_ONCE, memory=True)
    print_row("The same, starting Ray at once", *on_ray, "under 1,500 MB")
    cost, summary = measure(memory=True)
    print_row("Default settings", cost, summary)

    count = int(round(500 * _LONG_RUN_CPU_S / summary["timings"]["task_cpu_s"], -2))
    one, two = (measure("--bootstrap", count, "--workers", workers) for workers in (1, 2))
    print_row(f"{count:,} resamples, one worker", *one)
    print_row(f"{count:,} resamples, two workers", *two, f"{one[0].seconds / two[0].seconds:.2f}x one; at least 1.7x")


if __name__ == "__main__":
    main()
