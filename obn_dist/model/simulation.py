"""Surveys drawn from a known network, with the probit link."""

from collections.abc import Iterator
from dataclasses import dataclass
from string import ascii_uppercase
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
_TRAIT_CORRELATION = 0.3
_FIRST_TRAIT = -1
"""Traits are numbered downwards from here, and items upwards from 0."""


@dataclass(frozen=True, eq=False)
class Simulation:
    data: pd.DataFrame
    """One column per item, coded from 1. Neither names nor positions reveal the causal order."""
    edges: pd.DataFrame
    """The true edges: `from`, `to`."""
    thresholds: dict[str, Floats]
    """P(item <= level) = Phi(threshold - the sum of its parents' effects - slopes × traits), at style 0."""
    effects: dict[tuple[str, str], Floats]
    """For each edge, the effect of each of the parent's levels. The first is 0. Empty for `gaussian`."""
    slopes: pd.DataFrame
    """Items by traits: the shift of the item's latent value per standard deviation of the trait."""
    loadings: pd.DataFrame
    """The slopes, divided by the standard deviation of the item's latent value."""
    trait_correlation: pd.DataFrame
    trait_values: pd.DataFrame
    """Respondents by traits."""
    style: float
    """A respondent's thresholds lie exp(style × their style value) times as far from their mean."""
    style_values: Floats


@dataclass(frozen=True, eq=False)
class _Respondents:
    traits: Floats
    """Traits by rows."""
    styles: Floats
    rng: np.random.Generator
    """Gives the errors of their answers."""

    @classmethod
    def drawn(cls, settings: SimulationSettings, rows: int, purpose: str) -> "_Respondents":
        rng = stream(settings.seed, FULL_DATA, purpose)
        first = rng.standard_normal((1, rows))
        if settings.design != "traits":
            return cls(first[: int(settings.design == "latent")], np.zeros(rows), rng)
        traits = np.linalg.cholesky(_correlation(settings.traits)) @ rng.standard_normal((settings.traits, rows))
        return cls(traits, first[0], rng)


@dataclass(frozen=True, eq=False)
class _Equation:
    child: int
    effects: dict[int, Floats]
    """Of the parents' answers."""
    slopes: dict[int, float]
    """On latent values: the parents', or the traits'."""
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
    with_traits = settings.design == "traits"
    style = settings.style if with_traits else 0.0
    graph_seed = settings.seed if settings.graph_seed is None else settings.graph_seed
    equations = (_draw_questionnaire if with_traits else _draw_equations)(
        settings,
        _level_counts(settings, stream(graph_seed, FULL_DATA, "simulated levels")),
        stream(graph_seed, FULL_DATA, "simulated graph"),
        stream(settings.seed, FULL_DATA, "simulated parameters"),
    )
    pilot = _Respondents.drawn(settings, _PILOT_ROWS, "simulated thresholds")
    thresholds, spreads = _place_thresholds(equations, pilot, style)
    respondents = _Respondents.drawn(settings, settings.rows, "simulated answers")
    codes = _draw_answers(equations, thresholds, respondents, style, settings)

    traits = list(ascii_uppercase[: len(respondents.traits)])
    names = _numbered("Q", settings.items)
    if with_traits:
        names = [name for trait in traits for name in _numbered(trait, settings.items_per_trait)]
        names += _numbered("X", settings.free_items)
    slopes = np.zeros((settings.items, len(traits)))
    for equation in equations:
        slopes[equation.child] = [equation.slopes.get(_FIRST_TRAIT - trait, 0.0) for trait in range(len(traits))]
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
        if parent > _FIRST_TRAIT
    ]
    return Simulation(
        pd.DataFrame(columns),
        pd.DataFrame(sorted([*effects, *latent_edges]), columns=["from", "to"], dtype=str),
        {name: thresholds[position] for position, name in enumerate(names)},
        effects,
        pd.DataFrame(slopes, names, traits),
        pd.DataFrame(slopes / spreads[:, None], names, traits),
        pd.DataFrame(_correlation(len(traits)), traits, traits),
        pd.DataFrame(respondents.traits.T, columns=traits),
        style,
        respondents.styles,
    )


def _numbered(prefix: str, count: int) -> list[str]:
    return [f"{prefix}{number:0{len(str(count))}}" for number in range(1, count + 1)]


def _correlation(traits: int) -> Floats:
    return np.where(np.eye(traits, dtype=bool), 1.0, _TRAIT_CORRELATION)


def _draw_questionnaire(
    settings: SimulationSettings, levels: Ints, graph: np.random.Generator, rng: np.random.Generator
) -> list[_Equation]:
    """In causal order."""
    order = graph.permutation(settings.items)
    arrows = order[graph.choice(np.transpose(np.triu_indices(settings.items, 1)), settings.arrows, replace=False)]
    shares = [0.25 / count + 0.75 * rng.dirichlet([3] * count) for count in levels]
    equations = []
    for child in order.tolist():
        effects, slopes = {}, {}
        if (trait := child // settings.items_per_trait) < settings.traits:
            slopes[_FIRST_TRAIT - trait] = rng.choice([-1, 1]) * rng.uniform(0.7, 1.4)
        for parent in arrows[arrows[:, 1] == child, 0].tolist():
            steps = np.r_[0, np.cumsum(rng.dirichlet(np.ones(levels[parent] - 1)))]
            spread = np.sqrt(np.cov(steps, aweights=shares[parent], ddof=0))
            effects[parent] = steps / spread * rng.choice([-1, 1]) * rng.uniform(0.4, 0.9)
        equations.append(_Equation(child, effects, slopes, shares[child]))
    return equations


def _draw_equations(
    settings: SimulationSettings, levels: Ints, graph: np.random.Generator, rng: np.random.Generator
) -> list[_Equation]:
    """In causal order."""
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
            slopes = {_FIRST_TRAIT: loading / np.sqrt(1 - loading**2)}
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


def _latents(equations: list[_Equation], codes: Codes, people: _Respondents) -> Iterator[tuple[_Equation, Floats]]:
    """Each item's latent values. The caller cuts them into `codes` before it asks for the next."""
    needed = {parent for equation in equations for parent in equation.slopes}
    latents = {_FIRST_TRAIT - trait: values for trait, values in enumerate(people.traits)}
    for equation in equations:
        latent = equation.latent(codes, latents, people.rng)
        if equation.child in needed:
            latents[equation.child] = latent.copy()
        yield equation, latent


def _place_thresholds(
    equations: list[_Equation], pilot: _Respondents, style: float
) -> tuple[dict[int, Floats], Floats]:
    """Cut a pilot population at the wanted shares, so that the truth does not depend on the sample.

    Also gives the standard deviation of each latent value.
    """
    codes = np.empty((len(equations), _PILOT_ROWS), np.int8)
    thresholds, spreads = {}, np.empty(len(equations))
    for equation, latent in _latents(equations, codes, pilot):
        spreads[equation.child] = latent.std()
        thresholds[equation.child] = np.quantile(latent, np.cumsum(equation.shares)[:-1])
        codes[equation.child] = _cut(latent, thresholds[equation.child], style, pilot)
    return thresholds, spreads


def _draw_answers(
    equations: list[_Equation],
    thresholds: dict[int, Floats],
    people: _Respondents,
    style: float,
    settings: SimulationSettings,
) -> Codes:
    styles = stream(settings.seed, FULL_DATA, "simulated styles")
    extreme = np.flatnonzero(styles.random(settings.rows) < settings.extreme_share)
    codes = np.empty((settings.items, settings.rows), np.int8)
    for equation, latent in _latents(equations, codes, people):
        cuts = thresholds[equation.child]
        middle = np.median(cuts)
        latent[extreme] = middle + _EXTREME_STRETCH * (latent[extreme] - middle)
        codes[equation.child] = _cut(latent, cuts, style, people)
    return codes


def _cut(latent: Floats, thresholds: Floats, style: float, people: _Respondents) -> Codes:
    if style:
        latent = thresholds.mean() + (latent - thresholds.mean()) * np.exp(-style * people.styles)
    # With so few thresholds, comparing with each is several times faster than a binary search.
    return (latent > thresholds[:, None]).sum(axis=0, dtype=np.int8)
