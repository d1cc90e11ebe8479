"""Runs that release 0.1.0 left unfinished continue from their finished replicates."""

import shutil
from pathlib import Path

import pytest

import obn_dist
from tests.runs import assert_continued, mark_replicates

STORED = Path(__file__).with_name("format_1_interrupted")
SETTINGS = {"traits": "none", "bootstrap": 30, "seed": 4, "restarts": 30, "columns": "Q*", "weights": "weight"}


def learn(out=None, **settings):
    return obn_dist.learn(STORED / "survey.csv", out, workers=1, progress=False, **SETTINGS | settings)


def test_an_interrupted_run_ends_as_an_undisturbed_one(tmp_path):
    out = shutil.copytree(STORED / "single", tmp_path / "result")
    with pytest.raises(obn_dist.InputError):
        obn_dist.load(out)
    kept = mark_replicates(out)
    assert 0 < len(kept) < 30
    learn(out)
    assert_continued(obn_dist.load(out), learn(), kept)
    assert not (out / "partial").exists()


def test_each_interrupted_group_ends_as_an_undisturbed_one(tmp_path):
    out = shutil.copytree(STORED / "groups", tmp_path / "result")
    kept = {group: mark_replicates(out / "groups" / group) for group in ("autumn", "spring")}
    assert 30 < sum(map(len, kept.values())) < 60
    learn(out, by="wave")
    continued, undisturbed = obn_dist.load(out), learn(by="wave")
    for group, replicates in kept.items():
        assert_continued(continued[group], undisturbed[group], replicates)
    assert continued.differences.equals(undisturbed.differences)
