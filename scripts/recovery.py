"""Prints a result's best network beside the true edges. Usage: python -m scripts.recovery RESULT TRUE_EDGES"""

import sys

import pandas as pd

import obn_dist
from obn_dist.analysis.agreement import shd
from obn_dist.cli.printing import print_table
from obn_dist.documents import read_edge_list
from obn_dist.graph import Graph


def main(folder, true_edges):
    result, truth = obn_dist.load(folder), set(read_edge_list(true_edges))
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


if __name__ == "__main__":
    main(*sys.argv[1:])
