"""A randomised treatment as a covariate: do the intervals of its effects hold the raw differences between its arms?

Usage: python -m scripts.verify.covariates [RESAMPLES]
"""

import sys

import pandas as pd

import obn_dist
from scripts.surveys import public_file
from scripts.verify.targets import expect, heading, row, verify


def main() -> None:
    path, resamples = public_file("questionnaires/film_experiment.csv"), int(sys.argv[1]) if sys.argv[1:] else 100
    means = pd.read_csv(path).groupby("film")["sad"].mean()
    options = {"covariates": "film", "codebook": {"columns": {"film": {"ordered": False}}}, "bootstrap": resamples}
    found = obn_dist.learn(path, workers=1, progress=False, **options).effect("film", "sad")
    heading("Film, against film 1", "Raw difference in `sad`", "Effect", "95% interval")
    for film, effect, lower, upper, _ in found.average.itertuples(index=False):
        raw = means[film] - means[found.reference]
        row(film, f"{raw:.2f}", f"{effect:.2f}", f"{lower:.2f} to {upper:.2f}")
        expect(lower <= raw <= upper, f"film {film}: {raw:.2f} within {lower:.2f} to {upper:.2f}")


if __name__ == "__main__":
    verify(main)
