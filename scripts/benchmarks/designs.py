"""Times imputation and Rao-Wu resampling against the search that follows them, and the simulator."""

import os
import time
from pathlib import Path

from obn_dist import simulate
from obn_dist.api.job import prepare
from obn_dist.cluster.tasks import one_blas_thread
from obn_dist.learners.protocol import solve
from obn_dist.settings import Settings

_REPLICATES = 8


def _seconds(pipeline, replicate):
    start = time.process_time()
    problem = pipeline.problem(replicate)
    drawn = time.process_time()
    solve(pipeline.learn(replicate), problem)
    return drawn - start, time.process_time() - drawn


def _replicates():
    data = Path(os.environ["OBN_REFERENCE_DIR"], "data")
    nhanes = {"weights": "WTMEC2YR", "strata": "SDMVSTRA", "clusters": "SDMVPSU"}
    print("| One replicate, CPU s | Draw and impute | Search | Over the search alone | Over --missing drop | Target |")
    print("|---|---|---|---|---|---|")
    for title, survey, settings, target in (
        ("bfi", data / "bfi.csv", {}, "at most 2"),
        ("NHANES with its design", data / "nhanes2017_phq9_design.csv", nhanes, ""),
        ("20 items, 1,000 rows, 10% gaps", simulate(missing_share=0.1).data, {}, ""),
    ):
        spent = {}
        for missing in ("impute", "drop"):
            pipeline = prepare(survey, Settings(missing=missing, **settings)).pipelines[None]
            _seconds(pipeline, _REPLICATES)
            times = [_seconds(pipeline, replicate) for replicate in range(_REPLICATES)]
            spent[missing] = [sum(part) / _REPLICATES for part in zip(*times, strict=True)]
        (drawing, search), dropping = spent["impute"], sum(spent["drop"])
        ratios = f"{(drawing + search) / search:.2f} | {(drawing + search) / dropping:.2f}"
        print(f"| {title} | {drawing:.3f} | {search:.3f} | {ratios} | {target} |", flush=True)


def main():
    with one_blas_thread():
        _replicates()
    print("\n| simulate | CPU s |\n|---|---|")
    for rows, items in ((1_000, 20), (1_000_000, 50), (5_000, 500)):
        start = time.process_time()
        simulate(rows=rows, items=items)
        print(f"| {rows:,} × {items} | {time.process_time() - start:.2f} |")


if __name__ == "__main__":
    main()
