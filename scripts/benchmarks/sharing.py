"""What the score-cache actors save, and whether one search keeps two Ray workers busy."""

import os
from pathlib import Path

from obn_dist.analysis.pipeline import Kernels
from obn_dist.api.run import prepare, run
from obn_dist.cluster.connection import connect
from obn_dist.cluster.warmup import load_kernels
from obn_dist.settings import Resources, Settings

_SEARCHES = {
    "OCD, 1,000 climbs": ("ocd_depression_24.csv", {"search": "hill-climb", "restarts": 1000, "criterion": "bic"}),
    "bfi, 200 climbs": ("bfi.csv", {"search": "hill-climb", "restarts": 200, "missing": "drop"}),
    "bfi, order search": ("bfi.csv", {"missing": "drop"}),
}


def _row(name, how, summary):
    counts, timings = summary["cache"], summary["timings"]
    print(
        f"| {name} | {how} | {counts['fits']:,} | {counts['local_hits']:,} | {counts['shared_hits']:,} "
        f"| {timings['search_s']:.2f} | {timings['task_cpu_s'] / timings['search_s']:.2f} |"
    )


def main():
    data = Path(os.environ["OBN_REFERENCE_DIR"], "data")

    def summaries(cluster):
        jobs = (
            prepare(data / file, Settings(bootstrap=0, traits="none", **settings))
            for file, settings in _SEARCHES.values()
        )
        return [run(job, cluster).summary for job in jobs]

    with connect(Resources(workers=1)) as cluster:
        for search in ("order", "hill-climb"):
            load_kernels(Kernels(search=search))
        alone = summaries(cluster)
    with connect(Resources(workers=2), eager=True) as cluster:
        list(cluster.map(load_kernels, [Kernels(search="hill-climb")] * 2))
        shared = summaries(cluster)
        cluster.share_scores = False
        unshared = summaries(cluster)

    print("| `--bootstrap 0` | Workers | Fits | Local hits | Shared hits | Seconds | Cores busy |")
    print("|---|---|---|---|---|---|---|")
    for name, one, without, sharing in zip(_SEARCHES, alone, unshared, shared, strict=True):
        _row(name, "One, which fits nothing twice", one)
        _row(name, "Two on Ray, not sharing", without)
        _row(name, f"Two, sharing: {1 - sharing['cache']['fits'] / without['cache']['fits']:.0%} fewer fits", sharing)


if __name__ == "__main__":
    main()
