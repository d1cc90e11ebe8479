import subprocess
import sys

import pandas as pd
import pytest

from obn_dist.cli.main import main
from obn_dist.cluster.driver import Pace
from obn_dist.settings import Resources
from obn_dist.study.running import run_study
from obn_dist.study.scenarios import ANALYSES, Scenario, StudySettings
from obn_dist.study.trials import run_trial
from tests.ray_fixtures import ray_address  # noqa: F401


def study(out, on_progress=lambda _: None, **options):
    settings = StudySettings(**{"experiments": "links", "repeats": 4} | options)
    return run_study(settings, Resources(workers=1), out, on_progress).trials


def test_prints_the_mean_and_standard_error_of_its_trials_and_draws_the_figures(tmp_path, capsys):
    assert (
        main(["study", "--out", str(tmp_path), "--experiments", "signal,items", "--repeats", "2", "--workers", "1"])
        == 0
    )
    printed, trials = capsys.readouterr().out, pd.read_csv(tmp_path / "trials.csv")
    assert printed == (tmp_path / "tables.md").read_text(encoding="utf-8")
    assert len(trials) == (7 + 4) * 2 * 3

    errors = trials[trials["scenario"].str.endswith("sigma=0.5")].pivot(
        index="repeat", columns="analysis", values="shd"
    )
    columns = errors[["obn, one climb, probit", "cbn, ten climbs", "pc"]].to_numpy().T
    assert " | ".join(f"{(a + b) / 2:.2f} ({abs(a - b) / 2:.2f})" for a, b in columns) in printed
    assert (columns[0] < columns[1:]).all()
    assert "Floor for cBN and PC" in (tmp_path / "figure4.svg").read_text(encoding="utf-8")
    assert "CPU seconds" in (tmp_path / "figure5.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize("design", ["monotone", "gaussian"])
def test_every_analysis_finds_the_pairs_of_a_sparse_graph_in_the_other_designs(design):
    rows = run_trial(tuple(ANALYSES), 1, (Scenario(design, 8, 1500, "3-5"), 0))
    assert [row["analysis"] for row in rows] == list(ANALYSES)
    assert all(row["pair_recall"] == 1 and row["extra"] < 5 for row in rows)


def test_an_interrupted_or_shorter_study_is_continued(tmp_path, monkeypatch):
    monkeypatch.setattr("obn_dist.api.progress._EVERY_S", -1)
    monkeypatch.setattr(Pace, "units_per_task", lambda *_: 1)

    def interrupt(progress):
        if progress.done == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        study(tmp_path / "broken", interrupt)
    seen = []
    continued = study(tmp_path / "broken", seen.append)
    assert sorted({progress.done for progress in seen} - {2}) == [3, 4]
    assert {progress.resumed for progress in seen} == {2}
    assert study(tmp_path / "broken", repeats=5)[: len(continued)].equals(continued)
    assert study(tmp_path / "whole").drop(columns="seconds").equals(continued.drop(columns="seconds"))


def test_ray_gives_the_same_trials(tmp_path, ray_address):  # noqa: F811
    words = ["study", "--out", tmp_path / "ray", "--experiments", "links", "--repeats", "4", "--address", ray_address]
    subprocess.run([sys.executable, "-m", "obn_dist", *words], check=True, timeout=300)
    columns = ["repeat", "analysis", "edges", "shd", "class_shd"]
    assert pd.read_csv(tmp_path / "ray/trials.csv")[columns].equals(study(tmp_path / "here")[columns])


def test_other_studies_and_files_are_left_alone(tmp_path, capsys):
    study(tmp_path / "study", repeats=1)
    kept = (tmp_path / "study/trials.csv").read_bytes()
    other = ["study", "--experiments", "links", "--repeats", "1", "--seed", "1", "--workers", "1", "--out"]
    for out, message in [(tmp_path / "study", "another seed"), (tmp_path, "holds other files")]:
        assert main([*other, str(out)]) == 2
        assert message in capsys.readouterr().err
    assert (tmp_path / "study/trials.csv").read_bytes() == kept
    assert main([*other, str(tmp_path / "study"), "--overwrite"]) == 0
    assert (tmp_path / "study/trials.csv").read_bytes() != kept


def test_an_unknown_experiment_is_named(tmp_path, capsys):
    assert main(["study", "--out", str(tmp_path), "--experiments", "paper,nonsense"]) == 2
    assert "no 'nonsense'" in capsys.readouterr().err
