"""The evidence on each edge that resampling cannot give: whether another model explains its two items better."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from obn_dist.arrays import Floats, Ints
from obn_dist.graph import Graph, reach
from obn_dist.kernels.links import row_terms
from obn_dist.kernels.regression import Regressions
from obn_dist.kernels.rows import Rows, distinct_rows
from obn_dist.model.families import Estimates, Family, estimate
from obn_dist.model.network import Network
from obn_dist.model.other_answers import OtherAnswers
from obn_dist.model.shared_cause import Rival, fit_rivals
from obn_dist.streams import FULL_DATA, stream
from obn_dist.survey.items import Item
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
    bent_margin: float = np.nan
    """The margin over a rival that may bend."""
    spread: float = np.nan
    """The standard deviation of the edge's effects, in those of the error."""
    turn: float = np.nan
    """The share of their variance that no rising or falling sequence can follow."""


def can_weigh(source: Item, target: Item) -> bool:
    """A covariate's direction is given, and a number's bins would decide for it."""
    return source.has_own_steps and target.has_own_steps and not source.covariate


def weigh_edges(
    sample: Sample,
    weighed: Graph,
    best: Graph,
    link: str,
    seed: int,
    part: slice = slice(None),
    network: Network | None = None,
) -> pd.DataFrame:
    """A row of evidence for each weighed edge, whose ends keep their other parents in the best network.

    The `network` itself is needed if it has traits, a style or continuous columns. The sample may then have gaps.
    A long survey is thinned at random, which makes the evidence weaker but not biased.
    A `part` of the edges gets the evidence that it would get among all of them.
    """
    items, pairs, parents = sample.items, weighed.edges, best.extension.parents
    rows = np.flatnonzero(sample.weights)
    most = int(np.clip(_ROWS_FOR_ALL_EDGES // max(len(pairs), 1), FEWEST_ROWS, MOST_ROWS))
    if len(rows) > most:
        rows = np.sort(stream(seed, FULL_DATA, "rivals").choice(rows, most, replace=False))
    sample = sample.take(rows)
    if others := network and OtherAnswers(network, sample, stream(seed, FULL_DATA, "rivals' gaps")):
        sample = others.completed
    weights, imputed = sample.weights, sample.imputed

    records = []
    for source, target in pairs[part].tolist():
        # An answer that was filled in from the network would only echo it.
        answered = np.flatnonzero(weights if imputed is None else ~(imputed[source] | imputed[target]))
        evidence = Evidence()
        if can_weigh(items[source], items[target]) and len(answered):
            families = _families(parents, source, target)
            evidence = _weigh(sample, answered, others.given(families, answered) if others else families, link)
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


def _weigh(sample: Sample, answered: Ints, families: Sequence[Family], link: str) -> Evidence:
    x, y = families
    involved = list(dict.fromkeys([x.child, y.child, *x.parents, *y.parents]))
    x, y = (own._replace(child=at, parents=list(map(involved.index, own.parents))) for at, own in enumerate(families))
    codes, weights = sample.codes[involved].take(answered, axis=1), sample.weights[answered]
    rows = distinct_rows(codes, weights, sample.levels[involved], merge=not (x.terms or y.terms))
    present = (rows.totals > 0).sum(axis=1)
    if min(present[:2]) < 2:
        return Evidence()

    # The rivals are probit models. Against another link they would win or lose by the other parents' fit.
    probit = Regressions(rows.codes, rows.weights, present, "probit")
    forward, backward = y.with_parent(x.child), x.with_parent(y.child)
    cause, effect = estimate(rows, probit, x), estimate(rows, probit, forward)
    straight, bent = fit_rivals(rows, x, y, cause, effect)

    def margin(rival: Rival) -> float:
        gain = cause.log_likelihood + effect.log_likelihood - rival.log_likelihood
        return float(2 * gain - 2 * (present[x.child] - 1 - rival.links))

    chosen = probit if link == "probit" else Regressions(rows.codes, rows.weights, present, link)
    return Evidence(
        margin(straight),
        *_misfit(rows, present, forward, effect if link == "probit" else estimate(rows, chosen, forward), link),
        *_misfit(rows, present, backward, estimate(rows, chosen, backward), link),
        float(weights.sum()),
        margin(bent),
        *_shape(effect.effects[-1], rows.totals[x.child][rows.totals[x.child] > 0]),
    )


def _shape(effects: Floats, totals: Floats) -> tuple[float, float]:
    """The spread and the turn."""
    from scipy.optimize import isotonic_regression

    shares = totals / totals.sum()
    variance = shares @ (effects - shares @ effects) ** 2
    steady = (isotonic_regression(effects, weights=shares, increasing=rising).x for rising in (True, False))
    return float(np.sqrt(variance)), float(min(shares @ (effects - own) ** 2 for own in steady) / max(variance, 1e-12))


def _misfit(rows: Rows, levels: Ints, family: Family, fit: Estimates, link: str) -> tuple[float, int]:
    """The deviance of the child's cross table with its last parent, and its degrees of freedom."""
    pair, bounds = [family.parents[-1], family.child], fit.bounds(rows, family)
    (cause, answer), (causes, answers) = rows.codes[pair, : rows.distinct].astype(np.int64), levels[pair]
    chances, weights = row_terms(link, bounds[:, :-1], bounds[:, 1:], derivatives=False)[0], rows.weights[: len(cause)]
    expected = np.concatenate([np.bincount(cause, weights * chance, causes) for chance in chances.T])
    observed = np.bincount(answer * causes + cause, weights, causes * answers)
    seen = observed > 0
    deviance = 2 * observed[seen] @ np.log(observed[seen] / np.maximum(expected[seen], 1e-300))
    return float(deviance), int((causes - 1) * (answers - 2))
