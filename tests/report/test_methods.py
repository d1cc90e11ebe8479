from pathlib import Path

import pytest

import obn_dist
from obn_dist.analysis.verdicts import RULE
from obn_dist.catalogue import METHODS
from obn_dist.report.methods import describe
from tests.report.analyses import analysis_of, questionnaire


def described(graphs=([],), rule="strength above 0.5", **settings):
    return describe([analysis_of("ab", graphs, best=[], **settings)], rule)


def test_it_states_the_settings_and_cites_what_it_used():
    methods = described(
        link="logit",
        criterion="bic",
        search="hill-climb",
        restarts=3,
        seed=7,
        clusters="psu",
        missing="drop",
        constraints={"required": [("a", "b")]},
    )
    for fact in (
        "100 respondents",
        "20 of 120 rows",
        "logit",
        "BIC",
        "2 random graphs",
        "seed 7",
        "clusters (psu)",
        "left out",
        "1 required edge.",
    ):
        assert fact in methods.paragraph
    assert [reference.split(",")[0] for reference in methods.references] == ["Friedman", "Ni", "Rao"]
    assert "completely at random" in methods.assumptions


def test_it_claims_nothing_that_was_not_done():
    methods = described(graphs=[], method="pc")
    for claim in ("bootstrap", "probit", "balanced", "hidden cause", "Prior knowledge", "trait", "covariate"):
        assert claim not in methods.paragraph
    assert [reference.split(",")[0] for reference in methods.references] == ["Colombo"]


@pytest.mark.parametrize("method", METHODS)
def test_every_method_is_named(method):
    paragraph = described(method=method).paragraph
    assert METHODS[method].title in paragraph
    assert "{" not in paragraph


def test_it_gives_the_share_missing_and_what_is_hidden():
    truth, result = questionnaire()
    paragraph, gaps = describe([result], "").paragraph, truth.data.isna()
    assert f"{gaps.to_numpy().mean():.1%} were missing, in {gaps.any(axis=1).sum()} respondents" in paragraph
    assert "2 latent traits" in paragraph
    assert f"{result.summary['details']['gain_over_plain']:,.0f} points better" in paragraph


def test_a_result_that_did_not_keep_the_share_missing_claims_none():
    assert "Any missing answers were imputed" in described().paragraph


def test_it_gives_cuts_reversals_tiers_and_the_effective_size():
    data = obn_dist.simulate(items=3, rows=200, levels=4).data.assign(V9=range(200), unused=range(200), w=[1, 3] * 100)
    columns = {"V9": {"name": "score", "cut": [50, 120]}, "Q[12]": {"reverse": True}, "unused": {"cut": [7]}}
    result = obn_dist.learn(
        data,
        columns="Q*,V9",
        codebook={"columns": columns},
        constraints={"ordering": [["score"], ["Q1", "Q2"]]},
        weights="w",
        traits="none",
        bootstrap=0,
        workers=1,
    )
    paragraph = describe([result], "").paragraph
    for fact in (
        "cut score into levels at 50 and 120.",
        "reversed the scale of Q1 and Q2.",
        "(1) score; (2) Q1, Q2.",
        f"effective sample size of {result.summary['effective_size']:.0f}.",
        "No answer was missing",
    ):
        assert fact in paragraph
    assert "unused" not in paragraph


def test_a_result_of_the_first_release_states_the_rule_that_it_was_judged_by():
    result = obn_dist.load(Path(__file__).parents[1] / "results" / "format_1_answers" / "gaps")
    assert RULE not in describe([result], "").paragraph
    assert RULE in described().paragraph
    assert "0.1.0" in result.page().partition("<h2>")[0]
