import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from obn_dist.errors import InputError
from obn_dist.streams import FULL_DATA
from obn_dist.survey.design import build_design, usable_rows
from obn_dist.survey.items import Item
from obn_dist.survey.sample import draw, drop_cases
from obn_dist.survey.survey import Survey


def survey_of(codes, analysed=None, **columns):
    analysed = np.ones(codes.shape[1], bool) if analysed is None else analysed
    series = {role: pd.Series(values, name=role.upper()) for role, values in columns.items()}
    kept = codes[:, analysed].astype(np.int8)
    items = tuple(Item(f"Q{at}", (0, 1, 2), ("0", "1", "2")) for at in range(len(codes)))
    return Survey(items, kept, build_design(kept, analysed, **series), len(analysed))


def answers(rows, items=4):
    return np.random.default_rng(0).integers(3, size=(items, rows))


def test_the_plain_bootstrap_draws_n_rows_with_replacement():
    survey = survey_of(answers(5_000))
    sample = draw(survey, 0, 3)
    assert sample.weights.sum() == sample.size == 5_000
    assert (sample.weights == 0).mean() == pytest.approx(np.exp(-1), abs=0.02)
    assert np.array_equal(sample.weights, draw(survey, 0, 3).weights)
    assert not np.array_equal(sample.weights, draw(survey, 0, 4).weights)
    assert not np.array_equal(sample.weights, draw(survey, 1, 3).weights)
    assert (draw(survey, 0, FULL_DATA).weights == 1).all()


def test_weights_are_scaled_to_kishs_size():
    sample = draw(survey_of(answers(40), weights=[100, 300] * 20), 0, FULL_DATA)
    assert sample.size == pytest.approx(80**2 / 200)
    assert sample.weights == pytest.approx([0.4, 1.2] * 20)


@given(st.integers(0, 10**6), st.sampled_from([1_000, 1e-7, 3.7]))
def test_the_unit_of_the_weights_changes_no_bit(seed, factor):
    weights = np.random.default_rng(seed).lognormal(size=300)
    plain, scaled = (
        survey_of(answers(300), weights=values, clusters=np.arange(300) // 10) for values in (weights, weights * factor)
    )
    assert plain.design.fingerprint() == scaled.design.fingerprint()
    assert np.array_equal(draw(plain, 0, 1).weights, draw(scaled, 0, 1).weights)


def test_equal_weights_are_a_simple_random_sample():
    equal, plain = survey_of(answers(30), weights=[7.5] * 30), survey_of(answers(30))
    assert equal.design.fingerprint() == plain.design.fingerprint()


def test_with_two_clusters_a_stratum_one_is_doubled_and_ids_are_nested():
    strata, clusters = np.tile(np.arange(6), 20), np.repeat([1, 2], 60)
    survey = survey_of(answers(120), strata=strata, clusters=clusters)
    multipliers = draw(survey, 0, 0).weights / survey.design.weights
    by_cluster = pd.Series(multipliers).groupby([strata, clusters]).mean().unstack()
    assert (np.sort(by_cluster, axis=1) == [0, 2]).all()
    assert by_cluster[1].nunique() == 2


def test_a_group_is_cut_from_a_resample_of_the_whole_design():
    columns = {"strata": np.arange(240) // 60, "clusters": np.arange(240) // 20}
    group = np.arange(240) % 60 < 15
    whole, part = survey_of(answers(240), **columns), survey_of(answers(240), group, **columns)
    expected = (draw(whole, 0, 5).weights / whole.design.weights)[group]
    assert draw(part, 0, 5).weights / part.design.weights == pytest.approx(expected)


def test_a_group_in_few_clusters_is_never_drawn_empty():
    survey = survey_of(answers(400), np.arange(400) < 40, clusters=np.arange(400) // 20)
    assert all(draw(survey, 0, replicate).weights.any() for replicate in range(100))


def test_replicates_reproduce_the_textbook_variance_of_a_total():
    rng = np.random.default_rng(1)
    clusters = np.repeat(np.arange(30), 10)
    strata = np.searchsorted([2, 5, 12], clusters, side="right")
    survey = survey_of(answers(300), weights=rng.lognormal(size=300), strata=strata, clusters=clusters)
    outcome = rng.normal(size=30)[clusters] + strata
    totals = pd.Series(survey.design.weights * outcome).groupby([strata, clusters]).sum()
    variance = totals.groupby(level=0).apply(lambda stratum: len(stratum) * stratum.var()).sum()
    replicates = [draw(survey, 0, replicate).weights @ outcome for replicate in range(3_000)]
    assert np.var(replicates) == pytest.approx(variance, rel=0.08)
    assert np.mean(replicates) == pytest.approx(totals.sum(), abs=0.1 * variance**0.5)


def test_clusters_of_clones_are_worth_one_respondent_each():
    survey = survey_of(np.repeat(answers(100), 8, axis=1), clusters=np.arange(800) // 8)
    assert survey.design.size == pytest.approx(99)
    assert "design effect of 8.08" in survey.design.notices[1]


def test_clusters_without_effect_cost_next_to_nothing():
    assert 1_850 < survey_of(answers(2_000, 20), clusters=np.arange(2_000) // 10).design.size <= 2_000


def test_one_strongly_clustered_pair_is_not_averaged_away():
    codes = np.vstack([np.repeat(answers(100, 2), 10, axis=1), answers(1_000, 30)])
    assert survey_of(codes, clusters=np.arange(1_000) // 10).design.size == pytest.approx(100)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"weights": [1, None, 1, 1, None, 1]}, "'WEIGHTS' is missing in data rows 2, 5"),
        ({"weights": [1, 1, -2, 1, 1, 1]}, "negative in data row 3"),
        ({"weights": [1, 1, 1, "heavy", 1, np.inf]}, "not a finite number in data rows 4, 6"),
        ({"weights": [0] * 6}, "are zero"),
        ({"weights": [1e9, 1, 1, 1, 1, 1]}, "effective sample size is only 1.0"),
        ({"strata": [*"aabbb", None]}, "stratum in 'STRATA' is missing in data row 6"),
        ({"clusters": [None, 1, 1, 2, 2, 2]}, "cluster in 'CLUSTERS' is missing in data row 1"),
        ({"strata": list("aabbcc"), "clusters": [1, 2, 1, 1, 2, 2]}, "single cluster.*: b, c\\."),
        ({"strata": list("aaabbc")}, "single row.*: c\\."),
        ({"clusters": [4] * 6}, "one cluster"),
    ],
)
def test_faults_are_named(columns, message):
    with pytest.raises(InputError, match=message):
        survey_of(answers(6), **columns)


def test_rows_that_are_not_analysed_need_no_design_values():
    weights = pd.Series([1, 2, 0, 1, 2, 1, 1, None])
    analysed = usable_rows(weights) & (np.arange(8) < 7)
    survey = survey_of(answers(8), analysed, weights=weights, strata=[1, 1, 1, 2, 2, 2, 2, None])
    assert survey.rows_used == 6
    assert survey.design.units.per_stratum.tolist() == [3, 4]


def test_dropping_cases_keeps_the_others_once_and_shrinks_the_size():
    sample = drop_cases(survey_of(answers(200)), 0, 0, 0.25)
    assert sorted(sample.weights) == [0] * 50 + [1] * 150
    assert sample.size == 150
    weighted = survey_of(answers(2_000), weights=[1, 3] * 1_000)
    half = drop_cases(weighted, 0, 0, 0.5)
    assert half.weights.sum() == pytest.approx(half.size) == pytest.approx(weighted.design.size / 2, rel=0.02)
