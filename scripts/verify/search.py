"""How good the networks are that the searches find."""

import sys
import time

import numpy as np

from obn_dist import simulate
from obn_dist.analysis.agreement import shd
from obn_dist.catalogue import LINKS
from obn_dist.learners.protocol import solve
from obn_dist.learners.scores import ordinal_scores
from obn_dist.streams import FULL_DATA
from scripts.surveys import complete_rows, work_on


def _row(check, measured, target):
    print(f"| {check} | {measured} | {target} |", flush=True)


def optimum():
    ocd, bfi = complete_rows("OCD"), complete_rows("bfi")
    for criterion, best in (("bic", 23118.607), ("balanced", 23120.613)):
        scores = [work_on(ocd, criterion=criterion, seed=seed).solve(FULL_DATA).score for seed in range(10)]
        _row(f"OCD, {criterion}: seeds that reach {best}", f"{np.less(scores, best + 1e-3).sum()} of 10", "9")
    gaps = [work_on(bfi, seed=seed).solve(FULL_DATA).score - 181325.737 for seed in range(5)]
    _row("bfi: score above the best known 181325.737, worst of 5 seeds", f"{max(gaps):.1f}", "at most 5")
    order, climbs = work_on(ocd), work_on(ocd, search="hill-climb")
    gain = np.mean([climbs.solve(replicate).score - order.solve(replicate).score for replicate in range(200)])
    _row("OCD, 200 resamples: mean score below that of 10 climbs", f"{gain:.1f}", "at least 25")


def paper():
    work = work_on(complete_rows("OCD"), search="hill-climb", criterion="bic")
    shares = np.mean([work.solve(replicate).adjacency(len(work.names)) for replicate in range(500)], axis=0)
    quoted = {
        ("obdistress", "obtime"): 0.98,
        ("sad", "suicide"): 0.914,
        ("obinterfer", "obdistress"): 0.846,
        ("compinterf", "comptime"): 0.79,
    }
    for edge, probability in quoted.items():
        share = shares[tuple(map(work.names.index, edge))]
        _row(f"The paper's analysis: {' → '.join(edge)}", f"{share:.3f}", f"{probability} ± 0.08")


def _mean_shd(design, **options):
    distances = []
    for seed in range(50):
        truth = simulate(seed=seed, **design)
        work = work_on(truth.data, **options)
        found = {(work.names[source], work.names[target]) for source, target in work.solve(FULL_DATA).edges}
        distances.append(shd(found, set(truth.edges.itertuples(index=False, name=None))))
    return f"{np.mean(distances):.2f}"


def recovery():
    for rows, target in ((500, "at most 2.0"), (3000, "at most 0.5")):
        _row(
            f"Monotone design, 20 items, {rows:,} rows: mean SHD of 50", _mean_shd({"items": 20, "rows": rows}), target
        )
    mixed = {"items": 16, "rows": 1000, "levels": "2-7"}
    _row("Monotone design, 16 items of 2 to 7 levels, 1,000 rows: mean SHD of 50", _mean_shd(mixed), "at most 1.3")
    _row("The same with `--criterion bic`", _mean_shd(mixed, criterion="bic"), "clearly more")


def _pairs_above_half(truth, **options):
    """True pairs, false pairs, and CPU seconds a resample."""
    work, start = work_on(truth.data, **options), time.process_time()
    shares = np.mean([work.solve(replicate).adjacency(len(work.names)) for replicate in range(20)], axis=0)
    found = {frozenset(work.names[at] for at in pair) for pair in np.argwhere(shares + shares.T > 0.5)}
    true = set(map(frozenset, truth.edges.itertuples(index=False, name=None)))
    return len(found & true), len(found - true), (time.process_time() - start) / 20


def small_samples():
    truths = [simulate(items=20, rows=120, seed=seed) for seed in range(10, 20)]
    for title, options in (("Monotone design, 20 items, 120 rows", {}), ("With no limit", {"max_parents": 19})):
        true, false, seconds = np.mean([_pairs_above_half(truth, **options) for truth in truths], axis=0)
        _row(f"{title}: true and false pairs, CPU s a resample", f"{true:.1f}, {false:.1f}, {seconds:.3f}", "")


def _same_unscreened(work, replicate):
    problem = work.problem(replicate)
    problem.scores = ordinal_scores(problem.sample, work.settings.link, work.settings.criterion, screened=False)
    return abs(solve(work.stages(replicate), problem).score - work.solve(replicate).score) < 1e-3


def screening(links=LINKS):
    ocd = complete_rows("OCD")
    for link in links:
        works = [work_on(ocd, link=link, search=search) for search in ("order", "hill-climb")]
        same = [sum(_same_unscreened(work, replicate) for replicate in range(100)) for work in works]
        _row(
            f"{link}: OCD resamples of 100 with the unscreened score (order, 10 climbs)", f"{same[0]}, {same[1]}", "98"
        )


def main():
    print("| Check | Measured | Target |\n|---|---|---|")
    for check in (optimum, paper, recovery, small_samples, screening):
        if check.__name__ in sys.argv or len(sys.argv) == 1:
            check()


if __name__ == "__main__":
    main()
