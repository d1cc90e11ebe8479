import json

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import obn_dist
from tests.learners.surveys import COLLIDERS, TIERS, answers_from, binary_answers, edges_of, pipeline_on


def learn(data, out=None, **options):
    return obn_dist.learn(
        data, out, **{"method": "lasso", "constraints": TIERS, "bootstrap": 0, "workers": 1} | options
    )


@pytest.mark.parametrize("signs", [(1, 1, 1, 1), (-1, 1, 1, -1), (-1, -1, -1, -1)])
@pytest.mark.parametrize("interactions", [1, 3])
def test_recovers_the_texts_network_from_lassobbns_ordering_file(signs, interactions, tmp_path):
    (tmp_path / "meta.json").write_text(json.dumps({"ordering": [[name] for name in "abcde"]}))
    options = {"constraints": tmp_path / "meta.json", "interactions": interactions}
    assert edges_of(binary_answers(signs=signs), "lasso", **options) == COLLIDERS


def test_the_coefficient_table_matches_scikit_learn(tmp_path):
    data = binary_answers(2000, signs=(1, -1, -1, 1))
    learn(data, tmp_path, penalty=5)
    table = pd.read_csv(tmp_path / "coefficients.csv")
    peer = LogisticRegression(C=0.2, l1_ratio=1, solver="saga", tol=1e-10, max_iter=10_000, random_state=0)
    for child, earlier in {"c": "ab", "d": "ab", "e": "abcd"}.items():
        rows, expected = table[table["item"] == child], peer.fit(data[list(earlier)], data[child]).coef_[0]
        assert rows["term"].tolist() == list(earlier)
        assert rows["coefficient"].tolist() == pytest.approx(expected, abs=1e-4)
        assert rows["kept"].tolist() == (abs(expected) >= 0.1).tolist()


def test_the_fitted_network_answers_queries_without_the_penaltys_shrinkage():
    data = binary_answers()
    answer = learn(data, penalty=40).query("c", given={"a": 1, "b": 0})
    assert answer.probabilities[1] == pytest.approx(data.query("a == 1 and b == 0")["c"].mean(), abs=0.01)


def test_products_find_and_answer_an_exclusive_or(tmp_path):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.integers(0, 2, (4000, 5)), columns=list("abcde"))
    data["e"] = (data["a"] + data["c"] + (rng.random(4000) < 0.1)) % 2
    assert edges_of(data, "lasso", constraints=TIERS) == set()
    learn(data, tmp_path, interactions=2, bootstrap=5)
    result = obn_dist.load(tmp_path)
    assert set(result.network.edges) == {("a", "e"), ("c", "e")}
    assert "a * c" in set(result.coefficients.query("kept")["term"])
    for (a, c), share in data.groupby(["a", "c"])["e"].mean().items():
        assert result.query("e", do={"a": a, "c": c}).probabilities[1] == pytest.approx(share, abs=1e-3)


def test_ordinal_parents_enter_with_all_their_levels():
    table = learn(answers_from(COLLIDERS)).coefficients.query("kept")
    assert set(zip(table["term"], table["item"], strict=True)) == COLLIDERS
    for _, rows in table.groupby(["term", "item"]):
        assert rows["level"].tolist() == ["1", "2", "3"]
        assert rows["coefficient"].is_monotonic_increasing


def test_items_of_one_tier_are_never_joined():
    data = answers_from({("a", "b"), ("b", "c")})
    assert edges_of(data, "lasso", constraints={"ordering": [["a", "b"], ["c"]]}) == {("b", "c")}


@pytest.mark.parametrize(
    ("constraints", "message"),
    [
        (None, "needs an ordering"),
        ({"forbidden": [["a", "b"]]}, "needs an ordering"),
        ({"ordering": [["a"], ["b", "c"]]}, "lacks 'd', 'e'"),
        ({"ordering": [list("abcde")]}, "only one"),
        (TIERS | {"required": [["a", "b"]]}, "within a tier"),
    ],
)
def test_says_what_the_ordering_lacks(constraints, message):
    with pytest.raises(obn_dist.InputError, match=message):
        pipeline_on(binary_answers(50), "lasso", constraints=constraints)


def test_refuses_too_many_products():
    data = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (50, 60))).add_prefix("q")
    with pytest.raises(obn_dist.InputError, match="Lower --interactions"):
        pipeline_on(data, "lasso", interactions=3, constraints={"ordering": [[name] for name in data]})
