"""How often the verdict `directed` is given, and how often it is right, on simulated surveys."""

import pandas as pd

import obn_dist
from scripts.verify.targets import expect, heading, row, verify


def _pairs(surveys: int, bootstrap: int, restarts: int = 10, **design: object) -> tuple[pd.DataFrame, int]:
    """The leaning direction of each pair that is not weak, over all surveys, and the number of true edges."""
    tables, true_edges = [], 0
    for seed in range(surveys):
        simulation = obn_dist.simulate(seed=seed, **design)
        result = obn_dist.learn(simulation.data, bootstrap=bootstrap, restarts=restarts, workers=1, progress=False)
        edges = result.edges[result.edges["verdict"] != "weak"]
        edges = edges[(edges["direction"] > 0.5) | ((edges["direction"] == 0.5) & (edges["from"] < edges["to"]))]
        tables.append(
            edges.assign(true=[pair in simulation.effects for pair in edges[["from", "to"]].itertuples(False)])
        )
        true_edges += len(simulation.edges)
    return pd.concat(tables), true_edges


def _share(count: int, total: int) -> str:
    return f"{count / total:.1%} ({count} of {total})" if total else "none"


def _hidden_causes() -> None:
    heading("No true edges", "Rows", "Surveys", "Pairs found", "`suspect`", "`directed` (target: at most 5%)")
    for title, design in (
        ("Two items share a cause", {"items": 2}),
        ("One factor, 8 items", {"items": 8}),
        ("The same, a fifth favour the ends", {"items": 8, "extreme_share": 0.2}),
    ):
        for rows in (120, 500, 5_000, 40_000):
            surveys = 100 if design["items"] == 2 else {120: 20, 500: 10, 5_000: 5, 40_000: 3}[rows]
            pairs, _ = _pairs(surveys, bootstrap=10, restarts=2, design="latent", rows=rows, **design)
            suspect, directed = ((pairs["verdict"] == verdict).sum() for verdict in ("suspect", "directed"))
            cells = title, f"{rows:,}", surveys, len(pairs), f"{suspect / len(pairs):.0%}", _share(directed, len(pairs))
            row(*cells)
            expect(directed <= 0.05 * len(pairs), f"{title}, {rows:,} rows: at most 5% are directed")


def _true_edges() -> None:
    heading("Monotone, 20 items", "Rows", "True edges `directed`", "`directed` that are right", "True edges `suspect`")
    row("Target", "3,000", "at least 80%, with 5 levels", "at least 97%", "")
    for levels in ("5", "2-7"):
        for rows in (3_000, 500, 120):
            pairs, true_edges = _pairs(6, bootstrap=30, rows=rows, levels=levels)
            right = pairs.loc[pairs["verdict"] == "directed", "true"]
            suspect = pairs.loc[pairs["verdict"] == "suspect", "true"].sum()
            shares = _share(right.sum(), true_edges), _share(right.sum(), len(right)), f"{suspect / true_edges:.0%}"
            row(f"{levels} levels", f"{rows:,}", *shares)
            if rows == 3_000:
                expect(right.mean() >= 0.97, f"{levels} levels: at least 97% of directed edges are right")
                if levels == "5":
                    expect(right.sum() >= 0.8 * true_edges, "5 levels: at least 80% of true edges are directed")


if __name__ == "__main__":
    verify(_hidden_causes, _true_edges)
