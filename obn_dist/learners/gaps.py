"""Drawing a sample's missing answers from an ordinal network, by Gibbs sampling."""

import numpy as np

from obn_dist.arrays import GAP, Flags, Floats
from obn_dist.graph import Graph
from obn_dist.kernels.links import row_terms
from obn_dist.model.network import fit_regressions
from obn_dist.survey.sample import Sample


class Gaps:
    """Fills the gaps of `sample.codes` in place, at first from each item's own answers alone.

    `causes_only` marks the items that may have no parents, such as unordered variables. A network says
    nothing of how these hang together, so they are drawn from their observed joint distribution.
    """

    def __init__(self, sample: Sample, causes_only: Flags, link: str, rng: np.random.Generator) -> None:
        self._sample, self._causes_only, self._link, self._rng = sample, causes_only, link, rng
        self._rows = {item: rows for item, row in enumerate(sample.codes) if len(rows := np.flatnonzero(row == GAP))}
        self._shares = {}
        for item, rows in self._rows.items():
            totals = np.bincount(sample.codes[item] - GAP, sample.weights, sample.levels[item] + 1)[1:]
            # A resample can miss everyone who answered. The item is then constant, and joins no edge.
            self._shares[item] = totals / totals.sum() if totals.any() else np.eye(len(totals))[0]
            sample.codes[item, rows] = rng.choice(len(totals), len(rows), p=self._shares[item])

    def redraw(self, dag: Graph) -> None:
        """Fit the network, then draw each gap given its row's parents, children and their other parents."""
        codes, link = self._sample.codes, self._link
        families = fit_regressions(self._sample, dag, link)
        for item in self._rng.permutation(list(self._rows)):
            rows, own = self._rows[item], families[item]
            answers = codes.take(rows, axis=1)
            # One block of levels by gaps for the item's own answer, and one for each child's.
            bounds = own.bounds[:, None] - own.predictor(answers)
            lower, upper = [bounds[:-1]], [bounds[1:]]
            for child in dag.children[item]:
                family = families[child]
                effects = family.finite_effects[item]
                eta = family.predictor(answers) - effects.take(answers[item]) + effects[:, None]
                lower.append(family.bounds.take(answers[child]) - eta)
                upper.append(family.bounds.take(answers[child] + 1) - eta)
            factors = row_terms(link, np.array(lower), np.array(upper), derivatives=False)[0]
            if self._causes_only[item]:
                factors[0] = self._shares_given_other_causes(item)
            cumulative = factors.prod(axis=0).cumsum(axis=0)
            drawn = (cumulative <= self._rng.random(len(rows)) * cumulative[-1]).sum(axis=0)
            # Where every level's chance has underflowed to zero, the last draw stays.
            codes[item, rows] = np.where(drawn < len(cumulative), drawn, codes[item, rows])

    def _shares_given_other_causes(self, item: int) -> Floats:
        """Levels by gaps. One respondent's worth of the overall shares covers combinations that nobody has."""
        codes, levels, rows = self._sample.codes, self._sample.levels, self._rows[item]
        cell = np.zeros(codes.shape[1], np.int64)
        for other in np.flatnonzero(self._causes_only):
            if other != item:
                cell = np.unique(cell * levels[other] + codes[other], return_inverse=True)[1]
        weights = self._sample.weights / self._sample.weights.mean()
        weights[rows] = 0
        totals = np.bincount(cell * levels[item] + codes[item], weights, (cell.max() + 1) * levels[item])
        return (totals.reshape(-1, levels[item])[cell[rows]] + self._shares[item]).T
