"""A network or its strengths in the formats of other programs."""

import logging
import re
from collections.abc import Sequence
from io import BytesIO
from itertools import permutations

import pandas as pd

from obn_dist.analysis.consensus import Consensus
from obn_dist.analysis.record import Analysis
from obn_dist.errors import InputError
from obn_dist.files import csv_text

log = logging.getLogger(__name__)

_SHARES = ("strength", "probability", "direction")
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ufffe\uffff]")
"""XML, and so SVG, has no way to hold most of these."""


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(" ", text)


def spellings(names: Sequence[str], unsafe: str, format: str) -> dict[str, str]:
    """Each name as a format can hold it: what matches `unsafe` is percent-encoded, as in a URL."""
    pattern = re.compile(rf"{unsafe}|{_UNPRINTABLE.pattern}|%(?=[0-9A-Fa-f]{{2}})")
    spelled = {name: pattern.sub(lambda found: f"%{found[0].encode().hex('%').upper()}", name) for name in names}
    note_renaming(spelled, format)
    return spelled


def note_renaming(spelled: dict[str, str], format: str) -> None:
    if changed := [name for name, spelling in spelled.items() if name != spelling]:
        example = f"{changed[0]!r} is written as {spelled[changed[0]]!r}"
        log.info("%s cannot hold %d of the item names as they are: %s.", format, len(changed), example)


def quoted(text: str) -> str:
    """A string of the DOT language, which dagitty shares."""
    return '"' + text.replace('"', '\\"') + '"'


def edge_facts(edge: dict) -> dict[str, str]:
    shares = {share: f"{edge[share]:.6g}" for share in _SHARES if pd.notna(edge[share])}
    return {"verdict": edge["verdict"], **shares}


def attribute_list(attributes: dict[str, str]) -> str:
    return "[" + ", ".join(f"{name}={quoted(value)}" for name, value in attributes.items()) + "]"


def require_directions(edges: pd.DataFrame, format: str) -> None:
    undirected = edges[~edges["directed"]]
    if len(undirected):
        source, target = undirected.iloc[0][["from", "to"]]
        raise InputError(
            f"{format} needs a direction for every edge, and this network has none between {source!r} and "
            f"{target!r}. Export DOT, GraphML, dagitty or the strength table, which keep undirected edges."
        )


def dagitty(network: Consensus) -> str:
    # A backslash escapes a quote but not itself, and a node called "graph" holds the graph's options.
    spelled = spellings(network.names, r'\\(?="|$)|^g(?=raph$)', "dagitty")
    lines = [quoted(name) for name in spelled.values()]
    for edge in network.edges.to_dict("records"):
        ends = (" -> " if edge["directed"] else " -- ").join(quoted(spelled[edge[end]]) for end in ("from", "to"))
        lines.append(f"{ends} {attribute_list(edge_facts(edge))}")
    return "\n".join([f"{'dag' if network.edges['directed'].all() else 'pdag'} {{", *lines, "}\n"])


def graphml(analysis: Analysis, network: Consensus) -> bytes:
    """Few programs read a mixed graph, so an undirected edge goes both ways with `directed` false."""
    import networkx as nx

    spelled = spellings(network.names, "(?!)", "GraphML")
    graph = nx.DiGraph()
    for item in analysis.items:
        graph.add_node(
            spelled[item.name], label=spelled[item.name], text=printable(item.text), group=printable(item.group)
        )
    for source, target, edge in network.network.edges(data=True):
        known = {name: edge[name] for name in ("directed", "verdict", *_SHARES) if pd.notna(edge[name])}
        graph.add_edge(spelled[source], spelled[target], **known)
    buffer = BytesIO()
    nx.write_graphml(graph, buffer, named_key_ids=True)
    return buffer.getvalue()


def model_string(network: Consensus) -> str:
    """For bnlearn's `model2network`."""
    require_directions(network.edges, "A model string")
    spelled = spellings(network.names, r"[][|:]", "A model string")
    parents = network.edges.groupby("to")["from"].agg(lambda names: "|" + ":".join(spelled[name] for name in names))
    return "".join(f"[{spelled[name]}{parents.get(name, '')}]" for name in network.names) + "\n"


def strength_table(analysis: Analysis) -> str:
    """As bnlearn's `boot.strength` gives it: a row for every ordered pair, seen or not."""
    require_resamples(analysis, "A strength table")
    matrix = analysis.probabilities
    table = pd.DataFrame(permutations(analysis.names, 2), columns=["from", "to"])
    sources, targets = (matrix.index.get_indexer(table[end]) for end in ("from", "to"))
    forward = matrix.to_numpy()[sources, targets]
    table["strength"] = (forward + matrix.to_numpy()[targets, sources]).round(12)
    table["direction"] = (forward / table["strength"]).fillna(0).round(12)
    return csv_text(table)


def require_resamples(analysis: Analysis, what: str) -> None:
    if not analysis.settings.bootstrap:
        raise InputError(f"{what} needs resamples, and this result has none. Learn again with --bootstrap 500.")
