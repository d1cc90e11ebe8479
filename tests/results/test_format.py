"""Formats are frozen: the folders beside this file must open in every later version."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import obn_dist
from obn_dist import InputError
from obn_dist.analysis.verdicts import RULE
from tests.runs import survey

STORED = Path(__file__).with_name("format_1")


def columns(folder):
    return {path.name: set(pa.ipc.open_file(path).schema.names) for path in folder.glob("*.arrow")}


def test_stored_verdicts_stay_and_are_reported_under_the_rule_that_gave_them():
    result = obn_dist.load(STORED)["south"]
    stored = pa.ipc.open_file(STORED / "groups/south/edges.arrow").read_all()
    assert result.edges["verdict"].tolist() == stored["verdict"].to_pylist()
    page = result.page()
    assert "the rule of release 0.1.0" in page and RULE not in page


def test_the_stored_example_opens_and_answers():
    groups = obn_dist.load(STORED)
    assert list(groups) == ["north", "south"]
    assert {"from", "to", "difference"} <= set(groups.differences)
    result = groups["north"]
    assert result.names == ("Q1", "Q2", "Q3")
    assert [replicate.index for replicate in result.replicates] == [0, 1, 2, 3]
    assert result.network.number_of_edges() == len(result.best) > 0
    source, target = result.best.iloc[0][["from", "to"]]
    assert result.effect(source, target).effects["effect"].abs().max() > 0.1
    assert "Q1" in result.page()


def test_what_is_written_today_has_everything_that_format_1_has(tmp_path):
    data = survey(items=3).set_axis(["Q1", "Q2", "Q3"], axis=1).assign(region=["north", "south"] * 150)
    obn_dist.learn(data, tmp_path, by="region", bootstrap=4)
    for folder in (".", "groups/north"):
        stored, written = STORED / folder, tmp_path / folder
        for name, known in columns(stored).items():
            assert known <= columns(written)[name]
        keys = [set(json.loads((path / "summary.json").read_text())) for path in (stored, written)]
        assert keys[0] <= keys[1]


def test_a_newer_format_is_named_and_left_alone(tmp_path):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    (tmp_path / "summary.json").write_text('{"format_version": 3}')
    for attempt in (lambda: obn_dist.load(tmp_path), lambda: obn_dist.learn(survey(), tmp_path, bootstrap=0)):
        with pytest.raises(InputError, match=r"result format 3.*Upgrade obn_dist"):
            attempt()


def test_the_stored_example_with_traits_opens_whole_and_answers_as_it_did():
    folder = STORED.with_name("format_2")
    result, pinned = obn_dist.load(folder), json.loads(folder.with_name("format_2_answers.json").read_text())
    assert [trait["name"] for trait in result.summary["traits"]] == ["A", "B"]
    pd.testing.assert_frame_equal(result.loadings, pd.read_feather(folder / "loadings.arrow"))
    pd.testing.assert_frame_equal(result.trait_edges, pd.read_feather(folder / "trait_edges.arrow"))
    cause, outcome, effects = pinned["effect"]
    np.testing.assert_allclose(result.effect(cause, outcome).average[["effect", "lower", "upper"]], effects, atol=0.02)
    np.testing.assert_allclose(
        result.fitted.log_likelihood(pd.DataFrame(pinned["rows"])), pinned["log_likelihood"], atol=0.05
    )
    assert "age" in result.page()
