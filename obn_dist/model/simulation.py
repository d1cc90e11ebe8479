"""Surveys drawn from a known network, with the probit link."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from obn_dist.arrays import Codes, Floats, Ints
from obn_dist.command_settings import SimulationSettings
from obn_dist.settings import validate
from obn_dist.streams import FULL_DATA, stream

_EDGE_PROBABILITY = {"monotone": 0.18, "paper": 0.2, "gaussian": 0.18, "latent": 0.0}
_THINNED_ABOVE = 20
_PILOT_ROWS = 20_000
_EXTREME_STRETCH = 3.0
_TRAIT = -1


@dataclass(frozen=True, eq=False)
class Simulation:
    data: pd.DataFrame
    """One column per item, coded from 1. Neither names nor positions reveal the causal order."""
    edges: pd.DataFrame
    """The true edges: `from`, `to`."""
    thresholds: dict[str, Floats]
    """P(item <= level) = Phi(threshold - the sum of its parents' effects)."""
    effects: dict[tuple[str, str], Floats]
    """For each edge, the effect of each of the parent's levels. The first is 0. Empty for `gaussian`."""


@dataclass(frozen=True, eq=False)
class _Equation:
    child: int
    effects: dict[int, Floats]
    """Of the parents' answers."""
    slopes: dict[int, float]
    """On latent values: the parents', or the hidden trait's."""
    shares: Floats

    def latent(self, codes: Codes, latents: dict[int, Floats], rng: np.random.Generator) -> Floats:
        values = rng.standard_normal(codes.shape[1:])
        for parent, effects in self.effects.items():
            values += effects.take(codes[parent])
        for parent, slope in self.slopes.items():
            values += slope * latents[parent]
        return values


def simulate(design: str = "monotone", **options: Any) -> Simulation:
    """Draw a network and a survey from it. The options are those of `obn simulate`.

    The network depends on neither `rows`, `missing_share` nor `extreme_share`, and `missing_share`
    only blanks cells of the survey that the same seed gives without it.
    """
    settings = validate(SimulationSettings, {"design": design, **options})
    equations = _draw_equations(settings)
    thresholds = _place_thresholds(equations, stream(settings.seed, FULL_DATA, "simulated thresholds"))
    codes = _draw_answers(equations, thresholds, settings)

    names = [f"Q{number:0{len(str(settings.items))}}" for number in range(1, settings.items + 1)]
    gaps = stream(settings.seed, FULL_DATA, "simulated gaps")
    columns: dict[str, Any] = dict(zip(names, codes + 1, strict=True))
    if settings.missing_share:
        for name, answers in columns.items():
            columns[name] = pd.arrays.IntegerArray(answers, gaps.random(settings.rows) < settings.missing_share)
    effects = {
        (names[parent], names[equation.child]): values
        for equation in equations
        for parent, values in equation.effects.items()
    }
    latent_edges = [
        (names[parent], names[equation.child])
        for equation in equations
        for parent in equation.slopes
        if parent != _TRAIT
    ]
    return Simulation(
        pd.DataFrame(columns),
        pd.DataFrame(sorted([*effects, *latent_edges]), columns=["from", "to"], dtype=str),
        {name: thresholds[position] for position, name in enumerate(names)},
        effects,
    )


def _draw_equations(settings: SimulationSettings) -> list[_Equation]:
    """In causal order."""
    graph_seed = settings.seed if settings.graph_seed is None else settings.graph_seed
    levels = _level_counts(settings, stream(graph_seed, FULL_DATA, "simulated levels"))
    graph = stream(graph_seed, FULL_DATA, "simulated graph")
    rng = stream(settings.seed, FULL_DATA, "simulated parameters")
    probability = settings.edge_probability
    if probability is None:
        probability = _EDGE_PROBABILITY[settings.design] * min(1, (_THINNED_ABOVE - 1) / (settings.items - 1))

    order = graph.permutation(settings.items)
    equations = []
    for rank, child in enumerate(order):
        parents = order[:rank][graph.random(rank) < probability].tolist()
        effects, slopes = {}, {}
        if settings.design == "gaussian":
            slopes = {parent: rng.choice([-1, 1]) * rng.uniform(0.4, 1) for parent in parents}
        elif settings.design == "latent":
            loading = rng.uniform(0.6, 0.85)
            slopes = {_TRAIT: loading / np.sqrt(1 - loading**2)}
        else:
            effects = {parent: _draw_effects(settings, levels[parent], rng) for parent in parents}
        count = levels[child]
        shares = np.full(count, 1 / count) if settings.design == "paper" else rng.dirichlet([5] * count)
        equations.append(_Equation(int(child), effects, slopes, shares))
    return equations


def _level_counts(settings: SimulationSettings, rng: np.random.Generator) -> Ints:
    one_each = len(settings.levels) == settings.items
    return np.array(settings.levels) if one_each else rng.choice(settings.levels, settings.items)


def _draw_effects(settings: SimulationSettings, levels: int, rng: np.random.Generator) -> Floats:
    if settings.design == "paper":
        return np.r_[0, rng.normal(0, settings.sigma or 1, levels - 1)]
    return np.r_[0, rng.uniform(1, 2.5) * np.cumsum(rng.dirichlet([3] * (levels - 1)))]


def _latents(equations: list[_Equation], codes: Codes, rng: np.random.Generator) -> Iterator[tuple[_Equation, Floats]]:
    """Each item's latent values. The caller cuts them into `codes` before it asks for the next."""
    needed = {parent for equation in equations for parent in equation.slopes}
    latents = {_TRAIT: rng.standard_normal(codes.shape[1:])}
    for equation in equations:
        latent = equation.latent(codes, latents, rng)
        if equation.child in needed:
            latents[equation.child] = latent.copy()
        yield equation, latent


def _place_thresholds(equations: list[_Equation], rng: np.random.Generator) -> dict[int, Floats]:
    """Cut a pilot population at the wanted shares, so that the truth does not depend on the sample."""
    codes = np.empty((len(equations), _PILOT_ROWS), np.int8)
    thresholds = {}
    for equation, latent in _latents(equations, codes, rng):
        thresholds[equation.child] = np.quantile(latent, np.cumsum(equation.shares)[:-1])
        codes[equation.child] = _cut(latent, thresholds[equation.child])
    return thresholds


def _draw_answers(equations: list[_Equation], thresholds: dict[int, Floats], settings: SimulationSettings) -> Codes:
    styles = stream(settings.seed, FULL_DATA, "simulated styles")
    extreme = np.flatnonzero(styles.random(settings.rows) < settings.extreme_share)
    codes = np.empty((settings.items, settings.rows), np.int8)
    for equation, latent in _latents(equations, codes, stream(settings.seed, FULL_DATA, "simulated answers")):
        cuts = thresholds[equation.child]
        middle = np.median(cuts)
        latent[extreme] = middle + _EXTREME_STRETCH * (latent[extreme] - middle)
        codes[equation.child] = _cut(latent, cuts)
    return codes


def _cut(latent: Floats, thresholds: Floats) -> Codes:
    # With so few thresholds, comparing with each is several times faster than a binary search.
    return (latent > thresholds[:, None]).sum(axis=0, dtype=np.int8)
