"""Whether weights, strata and clusters give the right edges and the right uncertainty."""

import os
from pathlib import Path

import numpy as np
import pandas as pd

from obn_dist.arrays import GAP
from obn_dist.reading.loading import load_survey
from obn_dist.settings import DataSettings
from obn_dist.streams import FULL_DATA
from obn_dist.survey.resampling import draw
from scripts.verify.imputation import mean, networks, row
from tests.survey.designs import DESIGN, clustered_survey, selected_survey, standard_error


def _weights():
    print("| Two items linked by selection, 20 surveys | Measured | Target |\n|---|---|---|")
    strengths, changed = [], 0
    for seed in range(20):
        data = selected_survey(seed)
        plain, weighted = (networks(data, range(20), weights=weights) for weights in (None, "weight"))
        strengths.append([np.mean([bool(edges) for edges in found]) for found in (plain, weighted)])
        changed += weighted != networks(data.assign(weight=data["weight"] * 1_000), range(20), weights="weight")
    row("Strength without weights", mean(np.array(strengths)[:, 0]), "")
    row("Strength with weights", mean(np.array(strengths)[:, 1]), "near 0")
    row("Surveys that change with weights × 1,000", changed, 0)


def _spread_ratios(data, columns, design):
    survey = load_survey(data, DataSettings(columns=columns, **design))
    weights = np.array([draw(survey, 0, replicate).weights for replicate in range(1_000)])
    ratios = []
    for item, codes in zip(survey.items, survey.codes, strict=True):
        answered = codes != GAP
        means = weights[:, answered] @ codes[answered] / weights[:, answered].sum(axis=1)
        answers = data[item.name].where(data[item.name].isin(item.levels))
        ratios.append(means.std() / standard_error(answers, *(data[column] for column in design.values())))
    return f"{min(ratios):.2f} to {max(ratios):.2f}"


def _spread():
    print(
        "\n| Spread of items' means over 1,000 resamples | Over the linearised standard error | Target |\n|---|---|---|"
    )
    row(
        "60 clusters of 50, intraclass correlation 0.3",
        _spread_ratios(clustered_survey(0), "Q*", DESIGN),
        "0.85 to 1.15",
    )
    if folder := os.environ.get("OBN_REFERENCE_DIR"):
        nhanes = pd.read_csv(Path(folder, "data", "nhanes2017_phq9_design.csv"))
        design = {"weights": "WTMEC2YR", "strata": "SDMVSTRA", "clusters": "SDMVPSU"}
        row("NHANES 2017-18, PHQ-9", _spread_ratios(nhanes, "DPQ0*", design), "0.85 to 1.15")


def _chance_edges():
    print(
        "\n| Edges among 10 independent items, 60 clusters of 50, 20 surveys | Effective size | Sample "
        "| Design ignored | Design used | Simple random sample of that size (target: no fewer) |\n"
        "|---|---|---|---|---|---|"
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
        row(title, f"{np.mean(sizes):.0f}", "full data", *map(mean, counts[:, :, 0].T))
        row("", "", "a resample", *map(mean, counts[:, :, 1:].mean(axis=2).T))


def main():
    _weights()
    _spread()
    _chance_edges()


if __name__ == "__main__":
    main()
