"""Whether weights, strata and clusters give the right edges and the right uncertainty."""

import os
from pathlib import Path

import numpy as np
import pandas as pd

from obn_dist.arrays import GAP
from obn_dist.reading.loading import load_survey
from obn_dist.settings import DataSettings
from obn_dist.streams import FULL_DATA
from obn_dist.survey.sample import draw
from scripts.verify.imputation import mean, networks
from scripts.verify.targets import check, expect, heading, row, verify
from tests.survey.designs import DESIGN, clustered_survey, selected_survey, standard_error


def _weights():
    heading("Two items linked by selection, 20 surveys", "Measured", "Target")
    strengths, changed = [], 0
    for seed in range(20):
        data = selected_survey(seed)
        plain, weighted = (networks(data, range(20), weights=weights) for weights in (None, "weight"))
        strengths.append([np.mean([bool(edges) for edges in found]) for found in (plain, weighted)])
        changed += weighted != networks(data.assign(weight=data["weight"] * 1_000), range(20), weights="weight")
    plain, weighted = np.transpose(strengths)
    check("Strength without weights", mean(plain), "above 0.5", plain.mean() > 0.5)
    check("Strength with weights", mean(weighted), "at most 0.1", weighted.mean() <= 0.1)
    check("Surveys that change with weights × 1,000", changed, 0, changed == 0)


def _check_spread(title, data, columns, design):
    survey = load_survey(data, DataSettings(columns=columns, **design))
    weights = np.array([draw(survey, 0, replicate).weights for replicate in range(1_000)])
    ratios = []
    for item, codes in zip(survey.items, survey.codes, strict=True):
        answered = codes != GAP
        means = weights[:, answered] @ codes[answered] / weights[:, answered].sum(axis=1)
        answers = data[item.name].where(data[item.name].isin(item.levels))
        ratios.append(means.std() / standard_error(answers, *(data[column] for column in design.values())))
    met = all(0.85 <= ratio <= 1.15 for ratio in ratios)
    check(title, f"{min(ratios):.2f} to {max(ratios):.2f}", "0.85 to 1.15", met)


def _spread():
    heading("Spread of items' means over 1,000 resamples", "Over the linearised standard error", "Target")
    _check_spread("60 clusters of 50, intraclass correlation 0.3", clustered_survey(0), "Q*", DESIGN)
    if folder := os.environ.get("OBN_REFERENCE_DIR"):
        nhanes = pd.read_csv(Path(folder, "data", "nhanes2017_phq9_design.csv"))
        design = {"weights": "WTMEC2YR", "strata": "SDMVSTRA", "clusters": "SDMVPSU"}
        _check_spread("NHANES 2017-18, PHQ-9", nhanes, "DPQ0*", design)


def _chance_edges():
    heading(
        "Edges among 10 independent items, 60 clusters of 50, 20 surveys",
        "Effective size",
        "Sample",
        "Design ignored",
        "Design used",
        "Simple random sample of that size (target: no fewer)",
    )
    for title, correlations in (
        ("Intraclass correlation 0.1", [0.1] * 10),
        ("0.5", [0.5] * 10),
        ("0.8 in two items, 0 in the rest", [0.8] * 2 + [0] * 8),
    ):
        sizes, counts, samples = [], [], (FULL_DATA, *range(5))
        for seed in range(20):
            data = clustered_survey(seed, correlations)
            sizes.append(round(load_survey(data, DataSettings(columns="Q*", **DESIGN)).design.size))
            simple = clustered_survey(seed, [0] * 10)[: sizes[-1]]
            found = networks(data, samples), networks(data, samples, **DESIGN), networks(simple, samples)
            counts.append([list(map(len, each)) for each in found])
        counts = np.array(counts)
        for sample, edges in (("full data", counts[:, :, 0].T), ("a resample", counts[:, :, 1:].mean(axis=2).T)):
            row(title, f"{np.mean(sizes):.0f}", sample, *map(mean, edges))
            _, with_design, in_simple = edges.mean(axis=1)
            expect(with_design <= in_simple, f"{title}, {sample}: no more edges than in a simple random sample")


if __name__ == "__main__":
    verify(_weights, _spread, _chance_edges)
