"""Results made from given graphs, so that tests know what a figure or an export must hold."""

from dataclasses import replace
from functools import cache

import numpy as np

import obn_dist
from obn_dist.analysis.record import Analysis
from obn_dist.analysis.replicates import Replicate, Replicates, encode
from obn_dist.analysis.tally import Tally, network_table
from obn_dist.settings import Settings
from obn_dist.survey.items import Item

AWKWARD = ("<script>", "=1+1", 'a"b', "größe", "$x^$ & </svg>", "{{ 7*7 }}")


def analysis_of(names, graphs, best=None, verdicts=None, groups=None, **settings):
    """Graphs are lists of (from, to), an undirected edge both ways. The first is the best unless one is given."""
    ordered = sorted(names)

    def positions(graph):
        return np.array([[ordered.index(end) for end in edge] for edge in graph], np.int32).reshape(-1, 2)

    replicates = [Replicate(index, 0.0, positions(graph), np.empty(0)) for index, graph in enumerate(graphs)]
    tally = Tally(ordered)
    if replicates:
        tally.add(encode(replicates, ordered))
    network = network_table(positions(graphs[0] if best is None else best), ordered)
    edges = tally.table(network)
    edges["verdict"] = [
        (verdicts or {}).get((source, target), "weak" if strength <= 0.5 else "undetermined")
        for source, target, strength in edges[["from", "to", "strength"]].itertuples(index=False)
    ]
    summary = {"rows_read": 120, "rows_used": 100, "effective_size": 100, "left_out": {}, "notices": [], "group": None}
    return Analysis(
        items=tuple(Item(name, (1, 2), ("1", "2"), group=(groups or {}).get(name, "")) for name in names),
        settings=Settings(bootstrap=len(graphs), **settings),
        summary=summary,
        edges=edges.assign(reason="As the test says.", margin=np.nan),
        best=network,
        score=10.0,
        trace=(30.0, 20.0, 10.0),
        replicates=Replicates.of(replicates, ordered),
    )


def mixed():
    """a -> b is directed, b -> c only leans, c - d has no direction, and d -> e is weak."""
    shared = [("a", "b"), ("c", "d"), ("d", "c")]
    graphs = [[*shared, ("b", "c")]] * 5 + [[*shared, ("c", "b")]] * 2 + [[*shared, ("d", "e")]] * 3
    return analysis_of("abcde", graphs, verdicts={("a", "b"): "directed"}, groups=dict.fromkeys("ab", "first"))


@cache
def learned():
    """A real run, whose names, labels, questions and groups are all awkward text."""
    data = obn_dist.simulate(items=len(AWKWARD), rows=1500, levels=3, edge_probability=0.6, seed=1).data
    result = obn_dist.learn(data.set_axis(AWKWARD, axis=1), bootstrap=12, workers=1)
    items = tuple(
        replace(item, labels=AWKWARD[:3], text=f"<b>{item.name}</b>", group=AWKWARD[position % 2])
        for position, item in enumerate(result.items)
    )
    return replace(result, items=items)
