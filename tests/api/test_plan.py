import json

import numpy as np
import pandas as pd
import pytest

import obn_dist
from obn_dist.cli.main import main

QUIET = {"workers": 1, "progress": False}


def pilot_of(data, out=None, **settings):
    return obn_dist.learn(data, out, **{"bootstrap": 0, "traits": "none"} | settings, **QUIET)


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    cause = rng.integers(4, size=3_000)
    strong, faint = (np.digitize(slope * (cause - 1.5) + rng.normal(size=3_000), [-1, 0, 1]) for slope in (1, 0.15))
    return pd.DataFrame({"Q1": cause, "Q2": strong, "Q3": faint, "Q4": rng.integers(4, size=3_000)})


def test_a_faint_link_needs_a_larger_study_than_a_strong_one(data):
    pilot = pilot_of(data, constraints={"ordering": [["Q1"], ["Q2", "Q3", "Q4"]]})
    planned = obn_dist.plan(pilot, [5_000, 80], studies=6, bootstrap=3, **QUIET)
    shares = planned.links.set_index(["rows", "from", "to"])
    assert shares.loc[(80, "Q1", "Q2"), "directions"] == shares.loc[(5_000, "Q1", "Q3"), "directions"] == 1
    assert shares.loc[(5_000, "Q1", "Q2"), "directed"] == 1
    assert shares.loc[(80, "Q1", "Q3"), "links"] < 0.5
    assert planned.sizes["links"].tolist() == pytest.approx(shares.groupby("rows")["links"].mean().tolist())
    assert planned.sizes["traits"].isna().all()
    alone = obn_dist.plan(pilot, 80, studies=6, bootstrap=3, **QUIET | {"workers": 2})
    pd.testing.assert_frame_equal(alone.sizes, planned.sizes[:1])


def test_a_method_without_directions_is_planned_for_links_alone(data):
    planned = obn_dist.plan(pilot_of(data[["Q1", "Q2"]], method="pc"), 200, studies=2, bootstrap=0, **QUIET)
    assert planned.sizes.loc[0, "links"] == 1
    assert planned.sizes[["directions", "directed"]].isna().all(axis=None)


def test_the_pilots_traits_are_found_again():
    data = obn_dist.simulate("traits", traits=2, items_per_trait=5, arrows=0, style=0, rows=600).data
    planned = obn_dist.plan(pilot_of(data, traits="auto"), 600, studies=2, bootstrap=0, **QUIET)
    assert planned.traits[["trait", "found"]].to_numpy().tolist() == [["A", 1], ["B", 1]]


def test_the_command_prints_json_and_draws_beside_the_pilot(data, tmp_path, capsys):
    pilot_of(data, tmp_path)
    command = ["plan", str(tmp_path), "--studies", "2", "--bootstrap", "0", "--workers", "1"]
    assert main([*command, "--rows", "50,400", "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert [size["rows"] for size in printed["sizes"]] == [50, 400]
    assert printed["sizes"][0]["directed"] is None
    assert (tmp_path / "plan/plan.svg").exists()
    assert main([*command, "--rows", "60"]) == 0
    assert "takes the pilot's model as true" in capsys.readouterr().out
    assert pd.read_csv(tmp_path / "plan/sizes.csv")["rows"].tolist() == [60]
    assert main([*command, "--rows", "60", "--seed", "1"]) == 2
    assert len(obn_dist.load(tmp_path).best) == 2


def test_what_cannot_be_planned_is_refused(data):
    groups = pilot_of(data.assign(wave=["a", "b"] * 1_500), by="wave")
    for pilot, rows, message in (
        (groups, 100, "one group's"),
        (groups["a"], "100,many", "rows"),
        (groups["a"], 5, "rows"),
        (pilot_of(data[["Q1", "Q4"]]), 100, "nothing to find"),
    ):
        with pytest.raises(obn_dist.InputError, match=message):
            obn_dist.plan(pilot, rows, **QUIET)
