"""Whether the tests of group differences keep their level, find what is there, and cost little."""

import sys
import time
from functools import cache

import numpy as np
import pandas as pd

import obn_dist
from obn_dist.analysis.group_tests import Comparing
from obn_dist.analysis.pipeline import Pipeline
from obn_dist.api.job import prepare
from obn_dist.learners.protocol import solve
from obn_dist.settings import Settings
from obn_dist.survey.survey import pooled
from scripts.surveys import public_file
from scripts.verify.targets import expect, heading, row, verify
from tests.analysis.group_surveys import drawn, stacked, with_arrow
from tests.survey.designs import DESIGN

SPLITS, MODELS, MOST_FALSE = 200, 5, 0.08
NHANES = {
    "columns": "DPQ0*",
    "missing_codes": "7,9",
    "weights": "WTMEC2YR",
    "strata": "SDMVSTRA",
    "clusters": "SDMVPSU",
}


def _tests(frames, **options):
    """Of each frame. They come from one population, so the first one's choice of traits serves for all."""
    choice = None
    for frame in frames:
        items = tuple(name for name in frame if name not in ("group", *DESIGN.values()))
        job = prepare(frame, Settings(**{"by": "group", "columns": items} | options))
        surveys = {group: pipeline.survey for group, pipeline in job.pipelines.items()}
        whole = Pipeline(pooled(list(surveys.values())), job.settings)
        choice = choice or [whole.with_traits().choice]
        scheme = Comparing(whole.starting_from(choice[0]) if choice[0] else whole, surveys)
        yield solve(scheme.plan(0), scheme.draw(0))


def _false_alarms(title, tests, same_means=False):
    found = [one.summary for one in tests]
    rates = {
        "any pair": [one["network_test"]["differing"] > 0 for one in found],
        "the network": [one["network_test"]["p_value"] < 0.05 for one in found],
        "the loadings": [one["loadings_test"]["p_value"] < 0.05 for one in found if one["loadings_test"]],
        "any mean": [
            min(own["p_adjusted"] for own in one["trait_means"]) < 0.05
            for one in found
            if same_means and one["trait_means"]
        ],
    }
    row(title, *(f"{np.mean(own):.1%}" if own else "" for own in rates.values()))
    for name, own in rates.items():
        expect(not own or np.mean(own) <= MOST_FALSE, f"{title}: {name} is flagged in at most {MOST_FALSE:.0%}")


@cache
def _real(name, most=3_000):
    data = pd.read_csv(public_file(name if name in ("bfi", "OCD") else f"questionnaires/{name}.csv.gz"))
    data = data.drop(columns=["age", "age_band", "gender", "education"], errors="ignore")
    return data.sample(min(most, len(data)), random_state=0)


def _splits(data, shares):
    rng = np.random.default_rng(0)
    return (data.assign(group=rng.choice(len(shares), len(data), p=shares)) for _ in range(SPLITS))


def splits():
    heading(f"Flagged in {SPLITS} random splits", "Any pair", "Network", "Loadings", "Any mean")
    for name, shares, traits in (
        ("OCD", (0.3, 0.7), "auto"),
        ("OCD", (0.3, 0.7), "none"),
        ("rse", (0.3, 0.7), "auto"),
        ("cfcs", (0.02, 0.98), "auto"),
        ("grit", (0.1, 0.2, 0.3, 0.4), "auto"),
        ("bfi", (0.5, 0.5), "auto"),
    ):
        title = f"{name}, {':'.join(f'{100 * share:.0f}' for share in shares)}, traits {traits}"
        _false_alarms(title, _tests(_splits(_real(name), shares), traits=traits), same_means=True)


def designs():
    heading(f"Flagged in {SPLITS} splits with a design", "Any pair", "Network", "Loadings", "Any mean")
    data, rng = pd.read_csv(public_file("nhanes2017_phq9_design.csv")), np.random.default_rng(0)
    _false_alarms("NHANES, 30:70", _tests(_splits(data, (0.3, 0.7)), **NHANES), same_means=True)
    stratum = data["SDMVSTRA"].factorize()[0]
    halves = (data.assign(group=(data["SDMVPSU"] + rng.integers(2, size=15)[stratum]) % 2) for _ in range(SPLITS))
    # Each group has one cluster of a stratum, so the strata cannot be used.
    clusters = (own.assign(SDMVPSU=own["SDMVPSU"] + 2 * stratum) for own in halves)
    _false_alarms("NHANES, by clusters", _tests(clusters, **NHANES | {"strata": None}), same_means=True)


def _from_models(design, groups, surveys=SPLITS, traits="auto"):
    """`groups(truth, rng)` gives a function that draws one survey of that model."""
    for seed in range(MODELS):
        rng = np.random.default_rng(seed)
        draw = groups(obn_dist.simulate(design, seed=seed, **{"items": 15} if design == "monotone" else {}), rng)
        yield from _tests((draw() for _ in range(surveys // MODELS)), traits=traits)


def levels():
    heading(f"Flagged in {SPLITS} surveys whose groups differ in level", "Any pair", "Network", "Loadings", "")

    def shifted(low, high, trait_means=0.0):
        def groups(truth, rng):
            shifts = rng.uniform(low, high, truth.data.shape[1])
            return lambda: stacked(drawn(truth, 1_000, rng), drawn(truth, 1_000, rng, shifts, trait_means))

        return groups

    _false_alarms("Monotone, all items up by 0.5", _from_models("monotone", shifted(0.5, 0.5)))
    _false_alarms("Monotone, items moved by up to 1", _from_models("monotone", shifted(-1, 1), traits="none"))
    _false_alarms("Traits up by 0.8", _from_models("traits", shifted(0, 0, 0.8)))
    _false_alarms("Traits, items moved by up to 0.5", _from_models("traits", shifted(-0.5, 0.5)))

    rng, real = np.random.default_rng(0), _real("bfi")
    correlation = real.iloc[:, :15].corr()

    def normal(shift):
        latent = rng.multivariate_normal(np.full(len(correlation), shift), correlation, 1_000)
        return pd.DataFrame(np.digitize(latent, [-1.2, -0.4, 0.4, 1.2]) + 1, columns=correlation.columns)

    for traits in ("auto", "none"):
        frames = (stacked(normal(0), normal(0.5)) for _ in range(SPLITS))
        _false_alarms(f"Normal latent values up by 0.5, traits {traits}", _tests(frames, traits=traits))

    def raised(frame):
        items = frame.columns[:-1:2]
        frame.loc[frame["group"] == 1, items] = (frame[items] + 1).clip(upper=frame[items].max(), axis=1)
        return frame

    _false_alarms("bfi, half the items raised by a level", _tests(map(raised, _splits(real, (0.5, 0.5)))))


def power():
    heading("Two groups of 1,000, 100 surveys", "Found", "Another pair flagged", "Network flagged")
    for design in ("monotone", "traits"):
        pairs = []

        def groups(truth, rng, pairs=pairs):
            def draw():
                pair, effects = with_arrow(truth, 0.3, rng)
                pairs.append(pair)
                return stacked(drawn(truth, 1_000, rng), drawn(truth, 1_000, rng, effects=effects))

            return draw

        outcomes = []
        for one in _from_models(design, groups, 100):
            flagged = list(map(set, one.pairs.loc[one.pairs["p_adjusted"] < 0.05, ["from", "to"]].to_numpy()))
            found = pairs[-1] in flagged
            outcomes.append([found, len(flagged) > found, one.summary["network_test"]["p_value"] < 0.05])
        rates = np.mean(outcomes, axis=0)
        row(f"An arrow of weight 0.3, design {design}", *(f"{rate:.0%}" for rate in rates))
        expect(rates[0] >= 0.9, f"Design {design}: an arrow of weight 0.3 is found in 90%")

    def halved(truth, rng):
        slopes = truth.slopes.mul(np.where(truth.slopes.index == "A1", 0.5, 1), axis=0)
        return lambda: stacked(drawn(truth, 1_000, rng), drawn(truth, 1_000, rng, slopes=slopes))

    found = list(_from_models("traits", halved, 100))
    rate = np.mean([one.summary["loadings_test"]["p_value"] < 0.05 for one in found])
    row(
        "One halved loading",
        f"{rate:.0%}",
        f"{np.mean([one.summary['network_test']['differing'] > 0 for one in found]):.0%}",
        "",
    )
    expect(rate >= 0.8, "A halved loading is found in 80%")


def means():
    heading("Traits 0.5 apart, 100 surveys", "Mean estimate", "Intervals that hold 0.5")

    def apart(truth, rng):
        return lambda: stacked(drawn(truth, 300, rng), drawn(truth, 700, rng, trait_means=0.5))

    table = pd.DataFrame(own for one in _from_models("traits", apart, 100) for own in one.summary["trait_means"])
    # A trait whose items are mostly reversed is turned round.
    ends = table[["lower", "upper"]].mul(np.sign(table["difference"]), axis=0)
    covered = ((ends.min(axis=1) < 0.5) & (ends.max(axis=1) > 0.5)).mean()
    row("Groups of 300 and 700", f"{table['difference'].abs().mean():.3f}", f"{covered:.0%}")
    expect(covered >= 0.9, "Intervals of trait means cover in 90%")


def cost():
    heading("bfi by gender, one core", "Whole run, s", "Tests, s")
    for options in ({"bootstrap": 0}, {"bootstrap": 0, "traits": "none"}, {}):
        start = time.perf_counter()
        result = obn_dist.learn(public_file("bfi"), by="gender", workers=1, progress=False, **options)
        whole, tests = time.perf_counter() - start, result.summary["timings"]["tests_s"]
        row(options or "Default", f"{whole:.1f}", f"{tests:.2f}")
        expect(tests <= whole / 2, f"{options}: testing at most doubles the run")


if __name__ == "__main__":
    checks = {one.__name__: one for one in (splits, designs, levels, power, means, cost)}
    verify(*map(checks.__getitem__, sys.argv[1:] or checks))
