import pandas as pd
import pytest

from obn_dist import simulate
from obn_dist.cli.main import main

READERS = {
    ".csv": pd.read_csv,
    ".csv.gz": pd.read_csv,
    ".parquet": pd.read_parquet,
    ".arrow": pd.read_feather,
}


@pytest.mark.parametrize("ending", READERS)
def test_the_files_hold_the_survey_and_its_edges(tmp_path, ending):
    out = tmp_path / f"survey{ending}"
    assert main(["simulate", "--out", str(out), "--levels", "2-7", "--missing-share", "0.1"]) == 0
    expected = simulate(levels="2-7", missing_share=0.1)
    pd.testing.assert_frame_equal(READERS[ending](out).astype("Int8"), expected.data)
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "survey_edges.csv"), expected.edges)


def test_a_questionnaire_comes_with_its_loadings(tmp_path):
    assert main(["simulate", "--design", "traits", "--traits", "2", "--out", str(tmp_path / "survey.csv")]) == 0
    written = pd.read_csv(tmp_path / "survey_loadings.csv", index_col="item").rename_axis(None)
    pd.testing.assert_frame_equal(written, simulate("traits", traits=2).loadings, atol=1e-4)


@pytest.mark.parametrize("name", ["survey.csv", "survey_edges.csv"])
def test_a_file_is_replaced_only_on_request(tmp_path, capsys, name):
    (tmp_path / name).write_text("real answers")
    command = ["simulate", "--out", str(tmp_path / "survey.csv")]
    assert main(command) == 2
    assert "--overwrite" in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["real answers"]
    assert main([*command, "--overwrite"]) == 0


@pytest.mark.parametrize("options", ["--out a.xlsx", "--out a.csv --truth a.csv", "--out a.csv --truth ."])
def test_bad_places_write_nothing(tmp_path, monkeypatch, options):
    monkeypatch.chdir(tmp_path)
    assert main(["simulate", *options.split()]) == 2
    assert not list(tmp_path.iterdir())
