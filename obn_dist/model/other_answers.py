"""What a respondent's other answers say of their traits and style, once a pair of items is left out.

Values drawn under the whole network would carry the pair's own regressions, and so confirm its direction.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from obn_dist.arrays import Floats, Ints
from obn_dist.kernels.posterior import visit_respondents
from obn_dist.model.families import Family
from obn_dist.model.network import Network
from obn_dist.model.posterior import NEWTON_STEPS, equations_of, integrate, unsigned_codes
from obn_dist.survey.sample import Sample

_SWEEPS = 5
"""Metropolis steps for the gaps."""


class OtherAnswers:
    def __init__(self, network: Network, sample: Sample, rng: np.random.Generator) -> None:
        self._network, self._model = network, equations_of(network)
        self._codes, self._gaps = unsigned_codes(sample.codes)
        self._modes, values = np.zeros((2, len(self._model.precision), len(sample.weights)))
        for sweep in range(_SWEEPS if self._gaps.any() else 1):
            self._seeds, steps = rng.integers(2**62, size=len(sample.weights)), 1 if sweep else NEWTON_STEPS
            visit_respondents(
                self._model, self._codes, self._gaps, self._seeds, self._modes, steps, values, not sweep, 0
            )
        self.completed = replace(sample, codes=self._codes.astype(np.int8), imputed=self._gaps)
        """With the gaps drawn together with the traits."""

    def given(self, families: Sequence[Family], rows: Ints) -> list[Family]:
        """The families on these rows, with the likeliest hidden values as further parents and as their stretch.

        A continuous column among the parents keeps the shape of its curve, and gets one slope.
        """
        network, codes = self._network, self._codes
        values = self._without([family.child for family in families])

        def adjusted(family: Family) -> Family:
            own = network.regressions[family.child]
            curves = {at: own.finite_effects[at] for at in family.parents if network.items[at].continuous}
            return Family(
                family.child,
                [at for at in family.parents if at not in curves],
                [*(values[at][rows] for at in own.slopes), *(curve[codes[at, rows]] for at, curve in curves.items())],
                np.exp(own.stretch.strength * values[own.stretch.node][rows]) if own.stretch else None,
            )

        return list(map(adjusted, families))

    def _without(self, items: Sequence[int]) -> dict[int, Floats]:
        hidden, model, modes = self._network.hidden, self._model, self._modes.copy()
        if not hidden:
            return {}
        # An item that is not visited adds nothing to the likelihood, but its answer still acts on its children.
        order = model.order[~np.isin(model.order, items)]
        integrate(model._replace(order=order), self._codes, self._gaps, self._seeds, 1, modes)
        return dict(zip(hidden.nodes, modes, strict=True))
