"""Whether a plan agrees with fresh surveys of the pilot's model, each read and learned as a user would."""

import numpy as np
import pandas as pd

import obn_dist
from scripts.verify.targets import expect, heading, row, verify

STUDIES, RESAMPLES, MOST_ERRORS = 20, 10, 3
QUIET = {"workers": 1, "progress": False}


def _pairs(table):
    return set(zip(table["from"], table["to"], strict=True))


def _found(pilot, fresh):
    true, best = _pairs(pilot.best), _pairs(fresh.best)
    plain = _pairs(fresh.edges[fresh.edges["verdict"].isin(["directed", "assumed"])])
    joined = set(map(frozenset, best))
    own, other = (
        one.loadings.pivot(index="item", columns="trait", values="loading").reindex(pilot.names).fillna(0)
        for one in (pilot, fresh)
    )
    cosines = ((own / own.pow(2).sum() ** 0.5).T @ (other / other.pow(2).sum() ** 0.5)).abs()
    return {
        "links": np.mean([frozenset(edge) in joined for edge in true]),
        "directions": len(true & best) / len(true),
        "directed": len(true & best & plain) / len(true),
        "traits": (cosines.max(axis=1) >= 0.85).mean(),
        "false_links": len(joined - set(map(frozenset, true))),
    }


def _agreement():
    heading("Pilot", "Rows", "Share", "Plan", "Fresh surveys", "Standard errors apart")
    for design, options, sizes in (
        ("monotone", {"items": 10}, (100, 600)),
        ("traits", {"traits": 2, "items_per_trait": 4, "free_items": 2, "arrows": 4}, (100, 400)),
    ):
        pilot = obn_dist.learn(obn_dist.simulate(design, rows=1_000, seed=1, **options).data, bootstrap=0, **QUIET)
        planned = obn_dist.plan(pilot, sizes, studies=STUDIES, bootstrap=RESAMPLES, **QUIET).sizes.set_index("rows")
        for rows in sizes:
            surveys = (pilot.fitted.sample(rows, seed) for seed in range(STUDIES))
            results = (obn_dist.learn(data, columns=pilot.names, bootstrap=RESAMPLES, **QUIET) for data in surveys)
            for name, values in pd.DataFrame(_found(pilot, result) for result in results).dropna(axis=1).items():
                mean, error = planned.loc[rows, name], np.hypot(planned.loc[rows, f"{name}_error"], values.sem())
                apart = abs(mean - values.mean()) / max(error, 1e-9)
                row(design, rows, name, f"{mean:.2f}", f"{values.mean():.2f}", f"{apart:.1f}")
                expect(apart <= MOST_ERRORS, f"{design}, {rows} rows: {name} within {MOST_ERRORS} standard errors")


if __name__ == "__main__":
    verify(_agreement)
