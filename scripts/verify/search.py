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
from scripts.surveys import complete_rows, pipeline_on
from scripts.verify.targets import check, heading, row, verify


def optimum():
    ocd, bfi = complete_rows("OCD"), complete_rows("bfi")
    for criterion, best in (("bic", 23118.607), ("balanced", 23120.613)):
        scores = [pipeline_on(ocd, criterion=criterion, seed=seed).solve(FULL_DATA).score for seed in range(10)]
        reached = np.less(scores, best + 1e-3).sum()
        check(f"OCD, {criterion}: seeds that reach {best}", f"{reached} of 10", "9", reached >= 9)
    gaps = [pipeline_on(bfi, seed=seed).solve(FULL_DATA).score - 181325.737 for seed in range(5)]
    worst = np.max(gaps)
    check("bfi: score above the best known 181325.737, worst of 5 seeds", f"{worst:.1f}", "at most 5", worst <= 5)
    order, climbs = pipeline_on(ocd), pipeline_on(ocd, search="hill-climb")
    gain = np.mean([climbs.solve(replicate).score - order.solve(replicate).score for replicate in range(200)])
    check("OCD, 200 resamples: mean score below that of 10 climbs", f"{gain:.1f}", "at least 25", gain >= 25)


def paper():
    pipeline = pipeline_on(complete_rows("OCD"), search="hill-climb", criterion="bic")
    shares = np.mean([pipeline.solve(replicate).graph.matrix for replicate in range(500)], axis=0)
    quoted = {
        ("obdistress", "obtime"): 0.98,
        ("sad", "suicide"): 0.914,
        ("obinterfer", "obdistress"): 0.846,
        ("compinterf", "comptime"): 0.79,
    }
    for edge, probability in quoted.items():
        share = shares[tuple(map(pipeline.names.index, edge))]
        title = f"The paper's analysis: {' → '.join(edge)}"
        check(title, f"{share:.3f}", f"{probability} ± 0.08", abs(share - probability) <= 0.08)


def _mean_shd(design, **options):
    distances = []
    for seed in range(50):
        truth = simulate(seed=seed, **design)
        pipeline = pipeline_on(truth.data, **options)
        found = pipeline.solve(FULL_DATA).graph.pairs
        distances.append(shd(found, set(truth.edges.itertuples(index=False, name=None))))
    return np.mean(distances)


def recovery():
    mixed = {"items": 16, "rows": 1000, "levels": "2-7"}
    for title, design, most in (
        ("20 items, 500 rows", {"items": 20, "rows": 500}, 2.0),
        ("20 items, 3,000 rows", {"items": 20, "rows": 3000}, 0.5),
        ("16 items of 2 to 7 levels, 1,000 rows", mixed, 1.3),
    ):
        distance = _mean_shd(design)
        check(f"Monotone design, {title}: mean SHD of 50", f"{distance:.2f}", f"at most {most}", distance <= most)
    with_bic = _mean_shd(mixed, criterion="bic")
    check("The same with `--criterion bic`", f"{with_bic:.2f}", "at least twice that", with_bic >= 2 * distance)


def _pairs_above_half(truth, **options):
    """True pairs, false pairs, and CPU seconds a resample."""
    pipeline, start = pipeline_on(truth.data, **options), time.process_time()
    shares = np.mean([pipeline.solve(replicate).graph.matrix for replicate in range(20)], axis=0)
    found = {frozenset(pipeline.names[at] for at in pair) for pair in np.argwhere(shares + shares.T > 0.5)}
    true = set(map(frozenset, truth.edges.itertuples(index=False, name=None)))
    return len(found & true), len(found - true), (time.process_time() - start) / 20


def small_samples():
    truths = [simulate(items=20, rows=120, seed=seed) for seed in range(10, 20)]
    for title, options in (("Monotone design, 20 items, 120 rows", {}), ("With no limit", {"max_parents": 19})):
        true, false, seconds = np.mean([_pairs_above_half(truth, **options) for truth in truths], axis=0)
        row(f"{title}: true and false pairs, CPU s a resample", f"{true:.1f}, {false:.1f}, {seconds:.3f}", "")


def _same_unscreened(pipeline, replicate):
    problem = pipeline.problem(replicate)
    problem.scores = ordinal_scores(problem.sample, pipeline.settings.link, pipeline.settings.criterion, screened=False)
    return abs(solve(pipeline.learn(replicate), problem).score - pipeline.solve(replicate).score) < 1e-3


def screening(links=LINKS):
    ocd = complete_rows("OCD")
    for link in links:
        pipelines = [pipeline_on(ocd, link=link, search=search) for search in ("order", "hill-climb")]
        same = [sum(_same_unscreened(pipeline, replicate) for replicate in range(100)) for pipeline in pipelines]
        title = f"{link}: OCD resamples of 100 with the unscreened score (order, 10 climbs)"
        check(title, f"{same[0]}, {same[1]}", "98", min(same) >= 98)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (optimum, paper, recovery, small_samples, screening)}
    if unknown := set(sys.argv[1:]) - set(parts):
        sys.exit(f"There is no check {min(unknown)!r}. Choose from {', '.join(parts)}.")
    heading("Check", "Measured", "Target")
    verify(*(parts[name] for name in sys.argv[1:] or parts))
