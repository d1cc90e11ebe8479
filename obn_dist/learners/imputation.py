"""Completing a sample by stochastic structural EM.

A dense imputation model writes its chance associations into the data, where they pass for evidence. A sparse
one never finds the weak edges that the first, independent draws dilute. So the network grows under a lenient
penalty, and before the last draws loses every edge that the real answers alone would not pay for.

The lenient penalty: a pair's likelihood ratio is about n r², for its correlation r. Where only a share a of the
rows answered both items, independent draws for the rest shrink r to a r, and so the ratio to a² of its value. A
penalty of a² log n therefore admits the edges that log n would admit without gaps. The a used is the lower quartile
over the pairs, and the factor stays above a floor, below which chance edges would flood in.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from obn_dist.arrays import GAP, Flags, Floats
from obn_dist.learners.climbs import climb, run_chain
from obn_dist.learners.gaps import Gaps
from obn_dist.learners.protocol import Learned
from obn_dist.learners.rules import Rules
from obn_dist.learners.scores import ordinal_scores
from obn_dist.settings import Settings
from obn_dist.streams import FULL_DATA, stream
from obn_dist.survey.sample import Sample

_IMPUTATIONS = 5
_STACKED_ROWS = 200_000
"""The full data get fewer imputations, though at least two, where they would stack to more rows than this."""
_SEARCHED_SIZE = 5_000
_NEGLIGIBLE_DISCOUNT = 0.9
_MOST_STEPS = 12
_RARE_ANSWER = 0.1
_CLIMBING_STEPS = (2, 5)
_MANY_GAPS = 0.75
"""The share of rows that answered both items of the average pair."""
_LEAST_STRICTNESS = 0.25


def complete(sample: Sample, rules: Rules, settings: Settings, replicate: int) -> Sample:
    """The sample without gaps. A row with gaps may come back several times, each with a share of its weight."""
    if sample.codes.min() != GAP:
        return sample
    sample = _stack(sample, replicate)
    imputed = sample.codes == GAP
    if not imputed.any():
        return sample
    together = _answered_together(imputed, sample.weights)
    unobserved = 1 - together.min()
    link, rng = settings.link, stream(settings.seed, replicate, "imputation")
    gaps = Gaps(sample, rules.allowed.sum(axis=0) == 0, link, rng)
    current = _searched_part(sample, unobserved, rng)

    def search(how: Callable[..., Learned], strictness: float, start: Flags) -> Flags:
        return how(ordinal_scores(current(), link, "balanced", strictness), rules, rng, start=start).graph.matrix

    lenient = max(np.quantile(together, 0.25) ** 2, _LEAST_STRICTNESS)
    adjacency = search(climb, lenient, rules.required)
    for step in range(1, _steps(sample, imputed, unobserved)):
        gaps.redraw(rules.graph(adjacency))
        if step in _CLIMBING_STEPS:
            adjacency = search(climb, lenient, adjacency)
    if together.mean() < _MANY_GAPS:
        # With so many gaps, a climb's wrong directions would be drawn into the data.
        adjacency = search(partial(run_chain, rounds=0), 1, adjacency)

    # Drawing along an edge inflates its likelihood ratio by 1 / together, and adds noise of its own.
    noise = (1 - together) * sample.weights[imputed.any(axis=0)].mean()
    gaps.redraw(rules.graph(_supported(adjacency, current(), together / (1 + noise), link) | rules.required))
    return replace(sample, imputed=imputed)


def _searched_part(sample: Sample, unobserved: float, rng: np.random.Generator) -> Callable[[], Sample]:
    """Gives the rows that choose the network, with their latest draws: in a long survey with few gaps, only some.

    An edge that a share s of the rows misses has a likelihood ratio below its price / s on all of them. Drawing
    without it moves about unobserved² of that to other pairs, which this share holds to a quarter of their price.
    """
    share = max(_SEARCHED_SIZE / sample.size, 4 * unobserved**2)
    if share >= 1:
        return lambda: sample
    rows = np.flatnonzero(rng.random(len(sample.weights)) < share)
    return lambda: sample.take(rows, share)


def _stack(sample: Sample, replicate: int) -> Sample:
    """Split rows with gaps so that no draw weighs more than one respondent, or in the full data a part of one.

    A row that the bootstrap drew three times would otherwise count its random draws three times.
    """
    incomplete = sample.codes.min(axis=0) == GAP
    imputations = 1
    if replicate == FULL_DATA:
        imputations = int(np.clip(_STACKED_ROWS // incomplete.sum(), 2, _IMPUTATIONS))
    copies = np.where(incomplete, np.ceil(sample.weights * imputations), sample.weights > 0).astype(np.int64)
    rows = np.repeat(np.arange(len(copies)), copies)
    return replace(sample, codes=sample.codes.take(rows, axis=1), weights=sample.weights[rows] / copies[rows])


def _answered_together(imputed: Flags, weights: Floats) -> Floats:
    """For each pair of items, the share of the weight in rows that answered both."""
    lacking_both = np.zeros((len(imputed), len(imputed)))
    for item, gaps in enumerate(imputed):
        rows = np.flatnonzero(gaps)
        lacking_both[item] = np.einsum("ir,r->i", imputed.take(rows, axis=1), weights[rows])
    lacking = lacking_both.diagonal()
    return 1 - (lacking[:, None] + lacking - lacking_both) / weights.sum()


def _steps(sample: Sample, imputed: Flags, unobserved: float) -> int:
    """Enough to bring the bias of the first draws below the sampling error.

    That bias starts at the share of rows in which a pair has a gap. Each step multiplies it by about as much,
    or by more where an item's gaps gather among the respondents who gave one answer to another.
    """
    width = sample.levels.max()
    totals = np.array([np.bincount(answers, sample.weights, width) for answers in sample.codes])
    totals = np.maximum(totals, _RARE_ANSWER * sample.weights.sum())
    rate = unobserved
    for gaps in imputed:
        rows = np.flatnonzero(gaps)
        cells = sample.codes.take(rows, axis=1) + width * np.arange(len(imputed))[:, None]
        weights = ~imputed.take(rows, axis=1) * sample.weights[rows]
        rate = max(rate, (np.bincount(cells.ravel(), weights.ravel(), totals.size) / totals.ravel()).max())
    bias = max(unobserved * sample.size**0.5, 1)
    return int(np.clip(math.ceil(math.log(bias) / -math.log(np.clip(rate, 1e-9, 0.99))), 1, _MOST_STEPS))


def _supported(adjacency: Flags, sample: Sample, discounts: Floats, link: str) -> Flags:
    """Drop, weakest first, the edges whose discounted likelihood ratio is below their price."""
    deviances = ordinal_scores(sample, link, "bic", strictness=0)
    prices = math.log(sample.size) * ((sample.levels[:, None] + sample.levels) / 2 - 1)
    kept = adjacency.copy()
    for child in range(len(kept)):
        while len(doubted := np.flatnonzero(kept[:, child] & (discounts[child] < _NEGLIGIBLE_DISCOUNT))):
            parents = np.flatnonzero(kept[:, child])
            without_each = np.array([parents[parents != parent] for parent in doubted])
            ratios = deviances.score_all(child, without_each) - deviances.score(child, parents)
            surplus = ratios * discounts[doubted, child] - prices[doubted, child]
            if surplus.min() > 0:
                break
            kept[doubted[surplus.argmin()], child] = False
    return kept
