"""Times the page, the figures and the exports, and the page's share of the default OCD run."""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import obn_dist

_EXPORTS = ("svg", "pdf", "png", "dot", "graphml", "dagitty", "bnlearn", "strength", "parquet", "bif")
_FIRST_PAGE = """
import sys, time, obn_dist
result = obn_dist.load(sys.argv[1])
result.query(result.names[0], replicates=0)  # A run has loaded numba by the time it writes the page.
start = time.perf_counter()
result.page()
print(time.perf_counter() - start)
"""


def seconds(work, *arguments):
    """The quickest of three, so without imports. None if the work is refused."""
    spent = []
    for _ in range(3):
        start = time.perf_counter()
        try:
            work(*arguments)
        except obn_dist.InputError:
            return None
        spent.append(time.perf_counter() - start)
    return min(spent)


def main():
    data = Path(os.environ["OBN_REFERENCE_DIR"], "data")
    small = obn_dist.learn(obn_dist.simulate(items=8, rows=300).data, bootstrap=20)
    wide = obn_dist.simulate(items=135, rows=500).data
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        ocd = obn_dist.learn(data / "ocd_depression_24.csv", out=Path(folder, "ocd"))
        whole_run = time.perf_counter() - start
        first_page = float(subprocess.check_output([sys.executable, "-c", _FIRST_PAGE, Path(folder, "ocd")]))
        results = {
            "8 items, 20 resamples": small,
            "OCD, 500 resamples": ocd,
            "bfi, 100 resamples": obn_dist.learn(data / "bfi.csv", bootstrap=100),
            "135 items, 20 resamples": obn_dist.learn(
                wide, traits="none", search="hill-climb", restarts=1, bootstrap=20
            ),
        }
        rows = {"report.html": [seconds(result.page) for result in results.values()]}
        for format in _EXPORTS:
            rows[format] = [
                seconds(partial(result.export, overwrite=True), Path(folder, f"out.{format}"))
                for result in results.values()
            ]
    print(f"| Seconds | {' | '.join(results)} |\n|{'---|' * (len(results) + 1)}")
    for name, row in rows.items():
        print(f"| {name} | {' | '.join('refused' if spent is None else f'{spent:.3f}' for spent in row)} |")
    print(
        f"\nA process's first page, with its imports, takes {first_page:.2f} s: {first_page / whole_run:.1%} of the "
        f"{whole_run:.1f} s OCD run. With verdicts and estimates it may add 25%."
    )


if __name__ == "__main__":
    main()
