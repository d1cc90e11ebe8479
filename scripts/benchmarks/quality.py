"""Draws how far each search stays from the best known BIC, against the time it takes."""

import time
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from obn_dist.learners.protocol import solve
from obn_dist.report.style import PALETTE
from obn_dist.streams import FULL_DATA
from scripts.surveys import complete_rows, pipeline_on

_BEST_KNOWN = {"OCD": 23118.607, "bfi": 181325.737}
_RESTARTS = {"hill-climb": (1, 3, 10, 30, 100, 300), "order": (1, 3, 10, 30, 100, 300)}
_SEEDS = 6
_PICTURE = Path(__file__).parents[2] / "docs" / "images" / "search-quality.png"


def _point(frame, search, restarts):
    """One chain, as a replicate gets, on the full data."""
    seconds, scores = 0.0, []
    for seed in range(_SEEDS):
        pipeline = pipeline_on(frame, search=search, restarts=restarts, seed=seed, criterion="bic")
        start = time.process_time()
        scores.append(solve(pipeline.learn(0), pipeline.problem(FULL_DATA)).score)
        seconds += time.process_time() - start
    return seconds / _SEEDS, np.mean(scores)


def main():
    figure = Figure(figsize=(8, 3.2), layout="constrained")
    for axes, (name, best) in zip(figure.subplots(1, 2), _BEST_KNOWN.items(), strict=True):
        frame = complete_rows(name)
        _point(frame, "order", 1)
        for (search, counts), colour, marker in zip(_RESTARTS.items(), PALETTE, "os", strict=False):
            seconds, scores = np.transpose([_point(frame, search, restarts) for restarts in counts])
            axes.plot(seconds, scores - best, marker=marker, color=colour, label=f"--search {search}", clip_on=False)
            for restarts, point in zip(counts, zip(seconds, scores - best, strict=True), strict=True):
                axes.annotate(restarts, point, xytext=(4, 4), textcoords="offset points", fontsize=8, color=colour)
        axes.set(xscale="log", ylim=(0, None), title=name, xlabel="CPU seconds", ylabel="Mean BIC above the best known")
        axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(_PICTURE, dpi=130)
    print("Wrote docs/images/search-quality.png")


if __name__ == "__main__":
    main()
