import numpy as np
import pandas as pd
import pytest

from obn_dist import InputError
from obn_dist.codebook import Codebook
from obn_dist.reading.loading import load_survey
from obn_dist.reading.new_rows import read_new_rows
from obn_dist.settings import DataSettings

ROWS = 200
CODEBOOK = {
    "years": {"cut": [3, 10], "name": "tenure"},
    "merged": {"levels": [[1, 2], 3, [4, 5]], "reverse": True, "labels": ["low", "middle", "high"]},
    "ticked": {"blank": 0},
    "comment": {"text": "Not an item"},
}
SETTINGS = DataSettings(codebook=Codebook(columns=CODEBOOK), missing_codes=("0.5",))


@pytest.fixture(scope="module")
def raw():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "id": [f"p{row}" for row in range(ROWS)],
            "coded": rng.choice([1, 2, 3, 0.5], ROWS),
            "stray": rng.choice([1, 2, 3, 4, 5, 99], ROWS, p=[0.19] * 5 + [0.05]),
            "worded": rng.choice(["Disagree", "Neutral", "Agree", "Don't know"], ROWS),
            "years": rng.integers(30, size=ROWS),
            "merged": rng.integers(1, 6, ROWS),
            "ticked": rng.choice([1, np.nan], ROWS),
            "comment": [f"remark number {row}" for row in range(ROWS)],
        }
    )


@pytest.fixture(scope="module")
def survey(raw):
    return load_survey(raw, SETTINGS)


def test_the_surveys_own_rows_get_the_codes_that_were_analysed(raw, survey, tmp_path):
    assert survey.names == ("coded", "stray", "worded", "tenure", "merged", "ticked")
    raw.to_csv(tmp_path / "raw.csv", index=False)
    for data in (raw, tmp_path / "raw.csv", raw.drop(columns=["id", "comment"])):
        rows = read_new_rows(data, survey.items, SETTINGS)
        np.testing.assert_array_equal(rows.codes, survey.codes)
        assert not rows.strays


def test_one_row_alone_is_read_as_among_the_others(raw, survey, tmp_path):
    for row in np.flatnonzero(raw["stray"] != 99)[:25]:
        raw.iloc[[row]].to_csv(tmp_path / "one.csv", index=False)
        found = read_new_rows(tmp_path / "one.csv", survey.items, SETTINGS)
        np.testing.assert_array_equal(found.codes[:, 0], survey.codes[:, row])


@pytest.mark.parametrize("form", ["levels", "labels"])
def test_a_table_may_hold_the_items_own_levels_or_labels(survey, form):
    codes = np.maximum(survey.codes, 0)
    table = {item.name: pd.Index(getattr(item, form))[own] for item, own in zip(survey.items, codes, strict=True)}
    np.testing.assert_array_equal(read_new_rows(pd.DataFrame(table), survey.items, SETTINGS).codes, codes)


def test_a_few_unknown_answers_are_reported_and_another_coding_is_refused(raw, survey):
    rows = read_new_rows(raw.assign(coded=[4, *[1, 2, 3] * 66, 1]), survey.items, SETTINGS)
    assert (rows.strays, rows.codes[0, 0]) == ({survey.items[0]: [4]}, -1)
    with pytest.raises(InputError, match="'worded' has no level"):
        read_new_rows(raw.assign(worded=raw["merged"]), survey.items, SETTINGS)
    with pytest.raises(InputError, match=r"0 columns named 'coded'\. Did you mean 'Coded1'"):
        read_new_rows(raw.rename(columns={"coded": "Coded1"}), survey.items, SETTINGS)
