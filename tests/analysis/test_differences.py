from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from obn_dist.analysis.differences import differences


def edges(*rows):
    return pd.DataFrame(list(rows), columns=["from", "to", "probability"])


def test_a_missing_link_and_a_reversed_one_are_told_apart():
    table = differences(
        {
            "men": edges(("b", "a", 0.9), ("c", "d", 0.8), ("d", "c", 0.2), ("a", "d", 1.0)),
            "women": edges(("c", "d", 0.3), ("d", "c", 0.7), ("a", "d", 1.0)),
        }
    )
    assert table.iloc[:2, :6].to_numpy().tolist() == [
        ["b", "a", 0.9, "presence", "men", "women"],
        ["c", "d", 0.5, "direction", "men", "women"],
    ]
    assert table["difference"].iloc[2] == 0
    assert table["strength:women"].tolist() == [0, 1, 1]
    assert table["probability:women"].tolist() == [0, 0.3, 1]


def test_without_resamples_the_best_networks_are_compared():
    table = differences({"from": edges(("a", "b", np.nan), ("b", "a", np.nan)), "to": edges(("b", "a", np.nan))})
    assert table[["from", "to", "difference", "probability:from"]].to_numpy().tolist() == [["b", "a", 0.5, 0.5]]


def test_groups_without_edges_give_an_empty_table_with_its_columns():
    table = differences({"x": edges(), "y": edges()})
    assert table.empty
    assert {"from", "difference", "strength:y"} <= set(table)


@given(st.integers(0, 10**6), st.integers(2, 5))
def test_the_difference_is_the_largest_total_variation_distance(seed, groups):
    states = np.random.default_rng(seed).dirichlet([1, 1, 1], groups)
    table = differences({str(g): edges(("a", "b", s[0]), ("b", "a", s[1])) for g, s in enumerate(states)})
    row = table.iloc[0]
    assert row["difference"] == pytest.approx(max(abs(p - q).sum() / 2 for p, q in combinations(states, 2)))
    column = "strength" if row["kind"] == "presence" else "probability"
    gap = row[f"{column}:{row['highest']}"] - row[f"{column}:{row['lowest']}"]
    assert gap == pytest.approx(row["difference"])
