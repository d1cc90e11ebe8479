import json

import numpy as np
import pandas as pd
import pytest

import obn_dist
from obn_dist.cli.main import main


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """One trait. The file has ids, a missing code and a respondent without answers."""
    folder = tmp_path_factory.mktemp("scores")
    truth = obn_dist.simulate("traits", traits=1, arrows=0, rows=400)
    data = truth.data.astype(float)
    data.iloc[::7, 1], data.iloc[3] = 0, np.nan
    data.insert(0, "id", [f"=p{row}" for row in range(len(data))])
    data.to_csv(folder / "survey.csv", index=False)
    options = {"bootstrap": 3, "restarts": 1, "workers": 1, "progress": False}
    obn_dist.learn(folder / "survey.csv", folder / "result", traits=1, missing_codes=[0], **options)
    obn_dist.learn(folder / "survey.csv", folder / "plain", traits="none", missing_codes=[0], **options)
    return folder, truth


def obn(*words):
    return main([str(word) for word in words])


def test_scores_have_a_row_for_each_of_the_files(study, tmp_path):
    folder, truth = study
    assert obn("scores", folder / "result", folder / "survey.csv", "--out", tmp_path / "scores.csv") == 0
    scores = pd.read_csv(tmp_path / "scores.csv")
    assert list(scores)[:4] == ["row", "id", "A", "A sd"]
    assert scores[["row", "id"]].to_numpy().tolist() == [[row + 1, f"'=p{row}"] for row in range(400)]
    assert np.flatnonzero(scores["A"].isna()).tolist() == [3]
    assert abs(scores["A"].corr(truth.trait_values["A"])) > 0.8

    fitted, clean = obn_dist.load(folder / "result").fitted, pd.read_csv(folder / "survey.csv").replace(0, np.nan)
    np.testing.assert_allclose(scores["A"], fitted.trait_scores(clean)["A"], atol=1e-4)
    np.testing.assert_array_equal(fitted.log_likelihood(folder / "survey.csv"), fitted.log_likelihood(clean))


@pytest.mark.parametrize(
    ("result", "out", "more", "message"),
    [
        ("plain", "new.csv", [], "no traits"),
        ("result", "survey.csv", ["--overwrite"], "the data file itself"),
        ("result", "result/edges.csv", [], "--overwrite"),
        ("result", "new.sav", [], "end"),
        ("result", "new.csv", ["--keep", "name"], "no such column"),
    ],
)
def test_bad_requests_write_nothing(study, capsys, result, out, more, message):
    folder, _ = study
    before = {path: path.read_bytes() for path in folder.rglob("*.*")}
    assert obn("scores", folder / result, folder / "survey.csv", "--out", folder / out, *more) == 2
    assert message in capsys.readouterr().err
    assert {path: path.read_bytes() for path in folder.rglob("*.*")} == before


def test_the_commands_take_traits_and_totals(study, capsys):
    folder = study[0] / "result"
    result = obn_dist.load(folder)
    for words, expected in [
        (["effect", "--cause", "A", "--outcome", "A1"], result.effect("A", "A1").average["effect"].item()),
        (["effect", "--cause", "A", "--outcome", "A1,A2"], result.effect("A", "A1,A2").average["effect"].item()),
        (["query", "--target", "A", "--given", "A1=5"], result.query("A", {"A1": 5}).moments["estimate"][0]),
        (["query", "--target", "A1", "--do", "A=-1"], result.query("A1", do={"A": -1}).probabilities[1]),
    ]:
        assert obn(*words, folder) == 0
        assert f"{expected:.3f}" in capsys.readouterr().out
        assert obn(*words, folder, "--json") == 0
        assert repr(float(expected)) in capsys.readouterr().out
    assert obn("rank", folder, "--outcome", "A1", "--json") == 0
    assert json.loads(capsys.readouterr().out)["ranking"][0]["kind"] == "trait"
