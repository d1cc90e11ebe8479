from math import isnan

import pandas as pd

from obn_dist.analysis.agreement import accuracy, agreement_table, overlap_table, shd
from obn_dist.graph import Graph

TRUTH = [("a", "b"), ("b", "c"), ("d", "c"), ("d", "e")]
FOUND = [("a", "b"), ("c", "b"), ("c", "d"), ("d", "c"), ("a", "e"), ("b", "e")]


def test_each_kind_of_error_counts_once():
    assert accuracy(FOUND, TRUTH) == {
        "edges": 5,
        "shd": 5,
        "missing": 1,
        "extra": 2,
        "misdirected": 1,
        "undirected": 1,
        "precision": 1 / 5,
        "recall": 1 / 4,
        "pair_precision": 3 / 5,
        "pair_recall": 3 / 4,
    }
    assert shd(TRUTH, FOUND) == 5
    assert shd(FOUND, FOUND) == 0


def test_an_empty_graph_has_no_precision():
    assert isnan(accuracy([], TRUTH)["precision"])
    assert shd([], TRUTH) == 4


def test_an_undirected_row_stands_for_both_ways():
    table = pd.DataFrame({"from": ["a", "b"], "to": ["b", "c"], "directed": [True, False]})
    assert set(Graph.from_table("abc", table).pairs) == {("a", "b"), ("b", "c"), ("c", "b")}
    assert set(Graph.from_table("abc", table[["from", "to"]]).pairs) == {("a", "b"), ("b", "c")}


def test_tables_show_who_joins_which_pair_and_how():
    graphs = {"one": TRUTH, "two": FOUND}
    assert agreement_table(graphs).values.tolist()[:4] == [
        ["a", "b", "→", "→", 2],
        ["b", "c", "→", "←", 2],
        ["d", "c", "→", "—", 2],
        ["a", "e", "", "→", 1],
    ]
    assert overlap_table(graphs).values.tolist() == [["one", 4, 3], ["two", 3, 5]]
