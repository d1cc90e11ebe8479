"""How graphs agree with a known one, and with each other.

A graph here is a collection of (from, to) pairs of names, with an undirected edge both ways.
"""

from collections.abc import Iterable, Mapping
from math import nan
from typing import Any

import pandas as pd

Pairs = Iterable[tuple[str, str]]

FORWARD, BACKWARD, UNDIRECTED = "→", "←", "—"
_MIRRORED = {FORWARD: BACKWARD, BACKWARD: FORWARD}


def _marks(graph: Pairs) -> dict[tuple[str, str], str]:
    """Each joined pair, in alphabetical order, with the way it points."""
    marks: dict[tuple[str, str], str] = {}
    for source, target in set(graph):
        pair, mark = ((source, target), FORWARD) if source < target else ((target, source), BACKWARD)
        marks[pair] = UNDIRECTED if pair in marks else mark
    return marks


def shd(graph: Pairs, truth: Pairs) -> int:
    """The structural Hamming distance: the pairs that are not joined in the same way in both graphs."""
    return int(accuracy(graph, truth)["shd"])


def accuracy(graph: Pairs, truth: Pairs) -> dict[str, float]:
    """`precision` and `recall` count the edges that point as the true ones do; `pair_` ignores direction."""
    found, true = _marks(graph), _marks(truth)
    common = found.keys() & true.keys()
    right = sum(found[pair] == true[pair] for pair in common)
    undirected = sum(found[pair] == UNDIRECTED != true[pair] for pair in common)
    return {
        "edges": len(found),
        "shd": len(found.keys() | true.keys()) - right,
        "missing": len(true) - len(common),
        "extra": len(found) - len(common),
        "misdirected": len(common) - right - undirected,
        "undirected": undirected,
        "precision": right / (len(found) or nan),
        "recall": right / (len(true) or nan),
        "pair_precision": len(common) / (len(found) or nan),
        "pair_recall": len(common) / (len(true) or nan),
    }


def agreement_table(graphs: Mapping[str, Pairs]) -> pd.DataFrame:
    """A row for each pair that any graph joins, written the way most of them point. Most agreed first."""
    marks = {name: _marks(graph) for name, graph in graphs.items()}
    rows: list[list[Any]] = []
    for pair in set().union(*marks.values()):
        row = [marks[name].get(pair, "") for name in graphs]
        if row.count(BACKWARD) > row.count(FORWARD):
            pair, row = pair[::-1], [_MIRRORED.get(mark, mark) for mark in row]
        rows.append([*pair, *row, len(row) - row.count("")])
    rows.sort(key=lambda row: (-row[-1], row[:2]))
    return pd.DataFrame(rows, columns=["from", "to", *graphs, "found_by"])


def overlap_table(graphs: Mapping[str, Pairs]) -> pd.DataFrame:
    """How many pairs each two graphs both join. The diagonal counts a graph's own edges."""
    marks = {name: _marks(graph) for name, graph in graphs.items()}
    rows = [[name, *(len(own.keys() & other) for other in marks.values())] for name, own in marks.items()]
    return pd.DataFrame(rows, columns=["method", *graphs])
