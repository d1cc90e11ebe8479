"""How often the verdict `directed` is given, and how often it is right, on simulated surveys."""

from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd

import obn_dist
from scripts.verify.targets import expect, heading, row, verify

CURVED = {
    "U-shaped: y = abs(h) + noise": lambda hidden, noise: abs(hidden) + noise,
    "Spread only: y = exp(0.6 h) × noise": lambda hidden, noise: np.exp(0.6 * hidden) * noise,
    "J-shaped: y = abs(h + 0.7) + noise": lambda hidden, noise: abs(hidden + 0.7) + noise,
}
"""Each with the curve by which a hidden cause h acts on y. The last has no target."""


def _leaning(data: pd.DataFrame, true: Iterable[tuple[str, str]] = (), **options: object) -> pd.DataFrame:
    """The leaning direction of each pair that is not weak."""
    edges = obn_dist.learn(data, columns=list(data), workers=1, progress=False, **options).edges
    edges = edges[edges["verdict"] != "weak"]
    edges = edges[(edges["direction"] > 0.5) | ((edges["direction"] == 0.5) & (edges["from"] < edges["to"]))]
    return edges.assign(true=[pair in true for pair in edges[["from", "to"]].itertuples(False)])


def _pairs(surveys: int, design: dict[str, object], **options: object) -> tuple[pd.DataFrame, int]:
    """Over all surveys, with the number of true edges."""
    simulations = [obn_dist.simulate(seed=seed, **design) for seed in range(surveys)]
    tables = [_leaning(simulation.data, simulation.effects, **options) for simulation in simulations]
    return pd.concat(tables), sum(len(simulation.edges) for simulation in simulations)


def _curved_pair(curve: Callable[..., np.ndarray], rows: int, seed: int) -> pd.DataFrame:
    hidden, *noise = np.random.default_rng([seed, rows]).normal(size=(3, rows))
    values, levels = (hidden + noise[0] / 2, curve(hidden, noise[1])), [(7, 3), (5, 5)][seed % 2]
    return pd.DataFrame(
        {name: pd.qcut(own, count, labels=False) + 1 for name, own, count in zip("xy", values, levels, strict=True)}
    )


def _share(count: int, total: int) -> str:
    return f"{count / total:.1%} ({count} of {total})" if total else "none"


def _without_edges(title: str, rows: int, surveys: int, pairs: pd.DataFrame, has_target: bool = True) -> None:
    suspect, directed = ((pairs["verdict"] == verdict).sum() for verdict in ("suspect", "directed"))
    row(title, f"{rows:,}", surveys, len(pairs), f"{suspect / len(pairs):.0%}", _share(directed, len(pairs)))
    if has_target:
        expect(directed <= 0.05 * len(pairs), f"{title}, {rows:,} rows: at most 5% are directed")


def _hidden_causes() -> None:
    heading("No true edges", "Rows", "Surveys", "Pairs found", "`suspect`", "`directed` (target: at most 5%)")
    options = {"traits": "none", "bootstrap": 10, "restarts": 2}
    for title, design in (
        ("Two items share a cause", {"items": 2}),
        ("One factor, 8 items", {"items": 8}),
        ("The same, a fifth favour the ends", {"items": 8, "extreme_share": 0.2}),
    ):
        for rows in (120, 500, 5_000, 40_000):
            surveys = 100 if design["items"] == 2 else {120: 20, 500: 10, 5_000: 5, 40_000: 3}[rows]
            pairs, _ = _pairs(surveys, {"design": "latent", "rows": rows, **design}, **options)
            _without_edges(title, rows, surveys, pairs)
    for title, curve in CURVED.items():
        for rows in (500, 3_000, 20_000):
            pairs = pd.concat(_leaning(_curved_pair(curve, rows, seed), **options) for seed in range(40))
            _without_edges(title, rows, 40, pairs, has_target=not title.startswith("J"))


def _true_edges() -> None:
    heading("Design", "Rows", "True edges `directed`", "`directed` that are right", "True edges `suspect`")
    row("Target: monotone, 5 levels", "3,000", "at least 70%", "at least 97%", "")
    for title, design, sizes in (
        ("Monotone, 5 levels", {}, (3_000, 500, 120)),
        ("Monotone, 2 to 7 levels", {"levels": "2-7"}, (3_000,)),
        ("The paper's", {"design": "paper"}, (3_000,)),
        ("Three traits and a style", {"design": "traits"}, (10_000, 3_000, 500)),
    ):
        for rows in sizes:
            has_target = (design, rows) == ({}, 3_000)
            surveys, restarts = (12, 10) if has_target else (6, 2)
            pairs, true_edges = _pairs(surveys, {"rows": rows, **design}, bootstrap=20, restarts=restarts)
            right = pairs.loc[pairs["verdict"] == "directed", "true"]
            suspect = pairs.loc[pairs["verdict"] == "suspect", "true"].sum()
            shares = _share(right.sum(), true_edges), _share(right.sum(), len(right)), f"{suspect / true_edges:.0%}"
            row(title, f"{rows:,}", *shares)
            if rows == 3_000:
                expect(right.sum() >= 0.97 * len(right), f"{title}: at least 97% of directed edges are right")
                expect(suspect <= 0.1 * true_edges, f"{title}: at most 10% of true edges are suspect")
            if has_target:
                expect(right.sum() >= 0.7 * true_edges, f"{title}: at least 70% of true edges are directed")


if __name__ == "__main__":
    verify(_hidden_causes, _true_edges)
