import pandas as pd
import pytest

import obn_dist
from obn_dist.analysis.schemes import CaseDropping
from obn_dist.cli.main import main

SMALL = ["--subsamples", "30", "--drop", "0.1,0.98", "--restarts", "1", "--workers", "1"]


@pytest.fixture
def survey(tmp_path):
    path = tmp_path / "survey.csv"
    obn_dist.simulate(items=6, rows=800, edge_probability=0.4, missing_share=0.02).data.to_csv(path, index=False)
    return path


def test_a_network_holds_with_most_respondents_and_not_with_few(survey, tmp_path, capsys):
    out = tmp_path / "out"
    assert main(["stability", str(survey), "--out", str(out), *SMALL]) == 0
    assert "98%" in capsys.readouterr().out
    assert pd.read_csv(out / "coefficients.csv", index_col=0).loc["pairs", "cs"] == 0.1
    strength = pd.read_csv(out / "edge_stability.csv").groupby("dropped")["strength"].mean()
    assert strength[0.1] > 0.9 and strength[0.98] < 0.7
    assert "Respondents dropped" in (out / "stability.svg").read_text()

    shuffled = pd.read_csv(survey).iloc[:, ::-1]
    in_python = obn_dist.stability(shuffled, drop=[0.98, 0.1], subsamples=30, restarts=1, workers=2)
    pd.testing.assert_frame_equal(in_python.correlations, pd.read_csv(out / "correlations.csv"))

    before = (out / "correlations.csv").read_bytes()
    assert main(["stability", str(survey), "--out", str(out), *SMALL, "--seed", "1"]) == 2
    assert "--overwrite" in capsys.readouterr().err
    assert (out / "correlations.csv").read_bytes() == before


def test_an_interrupted_analysis_draws_only_the_subsamples_that_it_lacks(survey, tmp_path, monkeypatch):
    options = {"drop": [0.2, 0.6], "subsamples": 4, "restarts": 1, "workers": 1, "progress": False}
    whole, draw, drawn = obn_dist.stability(survey, **options), CaseDropping.draw, []

    def draw_until_interrupted(scheme, index):
        drawn.append((scheme.share, index))
        if len(drawn) == 7:
            raise KeyboardInterrupt
        return draw(scheme, index)

    monkeypatch.setattr("obn_dist.cluster.driver.Pace.units_per_task", lambda *_: 1)
    monkeypatch.setattr(CaseDropping, "draw", draw_until_interrupted)
    with pytest.raises(KeyboardInterrupt):
        obn_dist.stability(survey, tmp_path / "out", **options)
    drawn[:] = [None] * 7
    continued = obn_dist.stability(survey, tmp_path / "out", **options)

    assert drawn[7:] == [(0.6, 2), (0.6, 3)]
    pd.testing.assert_frame_equal(continued.correlations, whole.correlations)
    pd.testing.assert_frame_equal(continued.edges, whole.edges)
    assert not (tmp_path / "out/partial").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"drop": 25}, "less than 1"),
        ({"drop": 0.999}, "leaves 1,"),
        ({"subsamples": 0}, "subsamples"),
        ({"by": "Q1"}, "by"),
    ],
)
def test_bad_settings_are_refused(survey, options, message):
    with pytest.raises(obn_dist.InputError, match=message):
        obn_dist.stability(survey, **options)
