"""Prints a result's traits and best network beside the truth that `obn simulate` wrote.

Usage: python -m scripts.recovery RESULT TRUE_EDGES [TRUE_LOADINGS]
"""

import sys

import numpy as np
import pandas as pd

import obn_dist
from obn_dist.analysis.agreement import shd
from obn_dist.cli.printing import print_table
from obn_dist.documents import read_edge_list
from obn_dist.graph import Graph


def _print_traits(result, truth):
    """A trait has no sign of its own, so each found one is turned towards the true one that it resembles most."""
    found = result.loadings.pivot(index="item", columns="trait", values="loading").reindex(truth.index).fillna(0.0)
    members, rows = {trait["name"]: set(trait["items"]) for trait in result.summary["traits"]}, []
    for name, true in truth.items() if members else ():
        likeness = true @ found
        match, own = likeness.abs().idxmax(), set(true.index[true != 0])
        error = (found[match] * np.sign(likeness[match]) - true).abs().max()
        rows.append((name, match, f"{len(own & members[match])} of {len(own)}", len(members[match] - own), error))
    if rows:
        print()
        print_table(
            pd.DataFrame(rows, columns=["true trait", "found as", "its items", "other items", "largest loading error"])
        )
    style = result.summary["response_style"]
    print(f"\nFound {len(members)} traits where {len(truth.columns)} are true", end="")
    print(f", and a response style of {style:.2f}." if style else ", and no response style.")


def _print_edges(result, truth):
    found = set(Graph.from_table(result.names, result.best).pairs)

    def outcome(edge):
        if edge not in truth:
            return "false"
        return "found" if edge in found else "reversed" if edge[::-1] in found else "missed"

    listed = sorted(truth | {edge for edge in found if edge[::-1] not in truth})
    table = pd.DataFrame([(*edge, outcome(edge)) for edge in listed], columns=["from", "to", "against the truth"])
    table = table.merge(result.edges[["from", "to", "probability", "verdict"]], how="left")
    print()
    print_table(table.fillna({"probability": 0.0, "verdict": ""}))
    print(f"\nFound {len(truth & found)} of {len(truth)} true edges. Edges to change: {shd(found, truth)}.")


def main(folder, true_edges, true_loadings=None):
    result = obn_dist.load(folder)
    if true_loadings:
        _print_traits(result, pd.read_csv(true_loadings, index_col="item"))
    _print_edges(result, set(read_edge_list(true_edges)))


if __name__ == "__main__":
    main(*sys.argv[1:])
