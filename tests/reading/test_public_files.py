"""The public files, read with no options, against the facts that their sources give."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import obn_dist
from tests.reading.tables import AGREEMENT, levels, load

PHQ = [f"DPQ0{number}0" for number in range(1, 10)]
MONTHS = ("A few times a year", "About once a month", "Several times a month", "Several times a week")
LESSONS = ("Never or hardly ever", "Some lessons", "Most lessons")
USEFUL = ("(1) Not useful at all", "(2)", "(3)", "(4)", "(5)", "(6) Very Useful")
PISA = {
    "ST24": AGREEMENT,
    "ST25": ("Never or almost never", *MONTHS),
    "ST26": ("Never or almost never", *MONTHS[2:], "Several times a day"),
    "ST27": ("Almost Never", "Sometimes", "Often", "Almost always"),
    "ST34": (*AGREEMENT[:3], "Strong agree"),
    "ST36": (*LESSONS, "All lessons"),
    "ST37": (*LESSONS, "All Lessons"),
    "ST38": (*LESSONS, "All Lessons"),
    "ST39": ("Never", *MONTHS),
    "ST41": USEFUL,
    "ST42": USEFUL,
}


@pytest.mark.parametrize(
    ("name", "columns"),
    [
        ("ocd_depression_24.csv", "."),
        ("sachs_853_tertiles.csv", "."),
        ("bfi.csv", r"^[ACENO]\d"),
        ("spi.csv.gz", "^q_"),
    ],
)
def test_plain_files(shared, name, columns):
    expected = pd.read_csv(shared / "data" / name).filter(regex=columns)
    survey = load(shared / "data" / name)
    assert survey.names == tuple(expected)
    np.testing.assert_array_equal(survey.codes.T, expected.rank(method="dense").fillna(0) - 1)


def test_small_parts_of_the_ocd_data_keep_all_items(shared):
    frame = pd.read_csv(shared / "data" / "ocd_depression_24.csv")
    for seed in range(10):
        assert load(frame.sample(60, random_state=seed)).left_out == {}
        names = list(frame.iloc[:, -10:].sample(2 + seed % 5, axis=1, random_state=seed))
        assert {item.levels for item in load(frame, columns=names).items} == {(0, 1, 2, 3, 4)}


@pytest.mark.parametrize("name", ["DPQ_J.XPT", "nhanes2017_phq9_design.csv"])
def test_nhanes(shared, name):
    survey = load(shared / "data" / name, missing="drop")
    assert levels(survey) == dict.fromkeys(PHQ, (0, 1, 2, 3))
    assert survey.rows_used == 5068
    assert survey.left_out["DPQ100"].startswith("skipped by design")


def test_efc(shared):
    expected = pyreadstat.read_sav(shared / "data" / "EFC.sav")[0].filter(like="cop").dropna(how="all")
    survey = load(shared / "data" / "EFC.sav")
    assert survey.names == tuple(expected)
    assert {" ".join(item.labels).lower() for item in survey.items} == {"never sometimes often always"}
    np.testing.assert_array_equal(survey.codes.T, expected.fillna(0) - 1)


def test_pisa(shared):
    survey = load(shared / "data" / "pisa2009_items.csv.gz")
    assert len(survey.items) == 80
    assert levels(survey) == {name: PISA[name[:4]] for name in survey.names}


def test_nonvoters(shared):
    survey = load(shared / "data" / "nonvoters_data.csv")
    scales = {item.levels for item in survey.items if item.group in ("Q2", "Q3", "Q4", "Q8", "Q9")}
    assert scales == {(1, 2, 3, 4)}
    assert {item.group for item in survey.items} == {f"Q{number}" for number in (2, 3, 4, 8, 9, 10, 11, 17, 18, 27)}
    assert any("--weights" in notice for notice in survey.notices)


@pytest.mark.parametrize("with_codebook", [False, True])
def test_religion(shared, tmp_path, with_codebook):
    path = shared / "data" / "religion-survey-results.csv"
    obn_dist.inspect(path).save(tmp_path / "c.toml")
    survey = load(path, (tmp_path / "c.toml").read_text(encoding="utf-8") if with_codebook else None)
    often = ("Never", "Once a year or less", "Once a month or less", "A few times per month", "A few times per week")
    comfort = ("Not at all comfortable", "Not so comfortable", "Somewhat comfortably", "Very comfortable")
    expected = [(*often, "Every day")] * 10 + [(*comfort, "Extremely comfortable")] * 30
    assert [item.levels for item in survey.items] == expected
    assert (survey.rows_read, survey.rows_used) == (1039, 927)
