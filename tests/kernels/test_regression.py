import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.differentiate import hessian
from scipy.special import xlogy

from obn_dist.kernels.links import LINKS
from obn_dist.kernels.regression import Regressions
from tests.reference import ordinal
from tests.reference.samples import correlated, sample_of


def fit(frame, link="probit", weights=None):
    """The first column on all the others."""
    sample = sample_of(frame, weights)
    return Regressions(sample.codes, sample.weights, sample.levels, link).fit(0, range(1, frame.shape[1]), errors=True)


def flat(fitted):
    return np.concatenate([fitted.thresholds, *fitted.effects])


def without_references(fitted, frame):
    firsts = np.cumsum([frame[0].nunique() - 1, *frame.nunique().iloc[1:-1]])
    return np.delete(np.arange(len(flat(fitted))), firsts)


def test_polr(shared):
    frame = pd.read_csv(shared / "data/ocd_depression_24.csv")
    sample, position = sample_of(frame), frame.columns.get_loc
    regressions = {link: Regressions(sample.codes, sample.weights, sample.levels, link) for link in LINKS}
    for family in pd.read_csv(shared / "reference/ocd_polr_families.csv").fillna("").itertuples():
        found = regressions[family.link].fit(position(family.child), [position(p) for p in family.parents.split()])
        assert found.converged and found.parameters == family.parameters
        assert -1e-3 < found.log_likelihood - family.log_likelihood < (np.inf if family.separated else 1e-3)


@given(st.integers(0, 999), st.lists(st.integers(2, 5), min_size=1, max_size=4), st.sampled_from(list(LINKS)))
def test_weighted_fits_match_a_general_optimiser(seed, levels, link):
    frame = correlated(seed, 400, levels)
    weights = np.random.default_rng(seed).gamma(4, 0.25, size=400)
    expected = ordinal.maximum(frame[0].to_numpy(), frame.to_numpy().T[1:], weights, link)
    assert fit(frame, link, weights).log_likelihood == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("link", LINKS)
def test_estimates_and_covariance(link):
    frame = correlated(1, 500, [3, 3, 2])
    found = fit(frame, link)
    free, design = without_references(found, frame), ordinal.dummies(frame.to_numpy().T[1:])

    def value(estimates):
        return ordinal.log_likelihood(estimates, frame[0].to_numpy(), design, np.ones(500), link)

    assert value(flat(found)[free]) == pytest.approx(found.log_likelihood, abs=1e-8)
    curvature = hessian(
        lambda at: np.apply_along_axis(value, 0, at), flat(found)[free], initial_step=0.01, order=2, maxiter=1
    )
    np.testing.assert_allclose(found.covariance[np.ix_(free, free)], np.linalg.inv(-curvature.ddf), atol=1e-4)


@pytest.mark.parametrize("levels", [[4] + [3] * 30, [11, 11, 11], [2] * 70, [64, 5]], ids=str)
def test_large_families_end_at_a_maximum(levels):
    frame = correlated(2, 12_000, levels)
    found = fit(frame)
    estimates, design = flat(found)[without_references(found, frame)], ordinal.dummies(frame.to_numpy().T[1:])

    def value(at):
        return ordinal.log_likelihood(at, frame[0].to_numpy(), design, np.ones(len(frame)), "probit")

    assert found.converged and found.iterations < 10
    assert value(estimates) == pytest.approx(found.log_likelihood, abs=1e-6)
    for step in np.random.default_rng(0).normal(size=(5, len(estimates))) * 1e-5:
        assert max(value(estimates + step), value(estimates - step)) < value(estimates)


@given(st.lists(st.integers(0, 6), min_size=6, max_size=6).filter(any), st.sampled_from(list(LINKS)))
def test_a_binary_child_reaches_the_saturated_supremum_whatever_cells_are_empty(counts, link):
    frame = pd.DataFrame([(child, parent) for child in range(2) for parent in range(3)])
    table = np.reshape(counts, (2, 3))
    found = fit(frame, link, counts)
    assert found.log_likelihood == pytest.approx(xlogy(table, table / np.maximum(table.sum(axis=0), 1)).sum(), abs=1e-5)
    assert not np.isinf(flat(found)[1:]).any()


@pytest.mark.parametrize("link", LINKS)
def test_a_copy_of_the_child_is_separated_with_finite_estimates(link):
    frame = pd.DataFrame({0: [0, 1, 2, 3] * 20, 1: [0, 1, 2, 3] * 20})
    found = fit(frame, link)
    assert found.separated and found.log_likelihood > -0.05
    assert np.isfinite(flat(found)).all() and np.abs(flat(found)).max() < 60


def test_absent_levels_are_not_counted():
    frame = correlated(3, 600, [5, 4])
    kept = frame[0].isin([1, 3]) & (frame[1] != 0)
    found, alone = fit(frame, weights=kept), fit(frame[kept])
    assert (found.parameters, found.log_likelihood) == (3, pytest.approx(alone.log_likelihood))
    threshold, *effects = flat(alone)
    np.testing.assert_allclose(flat(found), [-np.inf, threshold, threshold, np.inf, np.nan, *effects])
