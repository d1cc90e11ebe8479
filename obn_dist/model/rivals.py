"""The evidence on each edge that resampling cannot give: whether another model explains its two items better."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from obn_dist.arrays import Codes, Floats, Ints
from obn_dist.graph import Graph, reach
from obn_dist.kernels.links import level_probabilities
from obn_dist.kernels.regression import Fit, Regressions
from obn_dist.kernels.rows import Rows, distinct_rows
from obn_dist.model.shared_cause import Family, fit_rival
from obn_dist.streams import FULL_DATA, stream
from obn_dist.survey.sample import Sample

MOST_ROWS = 50_000
FEWEST_ROWS = 5_000
_ROWS_FOR_ALL_EDGES = 8_000_000


class Evidence(NamedTuple):
    margin: float = np.nan
    """The rival's AIC minus that of the edge's two regressions."""
    misfit: float = np.nan
    """The deviance of the pair's cross table from what the edge's regression predicts."""
    misfit_df: int = 0
    reverse_misfit: float = np.nan
    reverse_misfit_df: int = 0
    size: float = 0.0
    """The effective number of respondents behind these."""


def weigh_edges(
    sample: Sample, weighed: Graph, best: Graph, link: str, seed: int, part: slice = slice(None)
) -> pd.DataFrame:
    """A row of evidence for each weighed edge, whose ends keep their other parents in the best network.

    A long survey is thinned at random, which makes the evidence weaker but not biased.
    A `part` of the edges gets the evidence that it would get among all of them.
    """
    items, pairs, parents = sample.items, weighed.edges, best.extension.parents
    rows = np.flatnonzero(sample.weights)
    most = int(np.clip(_ROWS_FOR_ALL_EDGES // max(len(pairs), 1), FEWEST_ROWS, MOST_ROWS))
    if len(rows) > most:
        rows = np.sort(stream(seed, FULL_DATA, "rivals").choice(rows, most, replace=False))
    sample = sample.take(rows)
    codes, weights, imputed = sample.codes, sample.weights, sample.imputed

    records = []
    for source, target in pairs[part].tolist():
        # An answer that was filled in from the network would only echo it.
        answered = weights if imputed is None else weights * ~(imputed[source] | imputed[target])
        evidence = Evidence()
        if items[source].ordered and answered.any():
            evidence = _weigh(codes, answered, sample.levels, *_families(parents, source, target), link)
        records.append((items[source].name, items[target].name, *evidence))
    kinds = {"from": "str", "to": "str", **Evidence.__annotations__}
    return pd.DataFrame(records, columns=list(kinds)).astype(kinds)


def _families(parents: list[list[int]], source: int, target: int) -> tuple[Family, Family]:
    """Without the edge itself, and without those parents of the source that would close a cycle with it."""
    own = [
        parent
        for parent in parents[source]
        if parent != target and (source in parents[target] or target not in reach(parents, [parent]))
    ]
    return Family(source, own), Family(target, [parent for parent in parents[target] if parent != source])


def _weigh(codes: Codes, weights: Floats, levels: Ints, x: Family, y: Family, link: str) -> Evidence:
    involved = list(dict.fromkeys([x.child, y.child, *x.parents, *y.parents]))
    x, y = (Family(involved.index(own.child), [involved.index(item) for item in own.parents]) for own in (x, y))
    rows = distinct_rows(codes[involved], weights, levels[involved])
    present = (rows.totals > 0).sum(axis=1)
    if min(present[:2]) < 2:
        return Evidence()

    # The rival is a probit model. Against another link it would win or lose by the other parents' fit.
    probit = Regressions(rows.codes, rows.weights, present, "probit")
    forward, backward = Family(y.child, [*y.parents, x.child]), Family(x.child, [*x.parents, y.child])
    cause, effect = probit.fit(*x), probit.fit(*forward)
    rival = fit_rival(rows, x, y, cause, effect)
    gain = cause.log_likelihood + effect.log_likelihood - rival.log_likelihood
    margin = 2 * gain - 2 * (present[x.child] - 1 - rival.links)

    chosen = probit if link == "probit" else Regressions(rows.codes, rows.weights, present, link)
    return Evidence(
        float(margin),
        *_misfit(rows, present, forward, effect if link == "probit" else chosen.fit(*forward), link),
        *_misfit(rows, present, backward, chosen.fit(*backward), link),
        float(weights.sum()),
    )


def _misfit(rows: Rows, levels: Ints, family: Family, fit: Fit, link: str) -> tuple[float, int]:
    """The deviance of the child's cross table with its last parent, and its degrees of freedom."""
    predictor = sum(own[rows.codes[parent]] for parent, own in zip(family.parents, fit.effects, strict=True))
    cause, causes, answers = (
        rows.codes[family.parents[-1]].astype(np.int64),
        *levels[[family.parents[-1], family.child]],
    )
    chances = level_probabilities(link, fit.thresholds, np.asarray(predictor))
    expected = np.concatenate([np.bincount(cause, rows.weights * chance, causes) for chance in chances.T])
    observed = np.bincount(rows.codes[family.child] * causes + cause, rows.weights, causes * answers)
    seen = observed > 0
    deviance = 2 * observed[seen] @ np.log(observed[seen] / np.maximum(expected[seen], 1e-300))
    return float(deviance), int((causes - 1) * (answers - 2))
