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
from obn_dist.report.drawing import UNPRINTABLE, printable
from obn_dist.report.layout import boxed_groups
from obn_dist.report.style import EDGE_STYLES, FONTS, RULE, SHADE, edge_width

log = logging.getLogger(__name__)

_SHARES = ("strength", "probability", "direction")


def _spellings(names: Sequence[str], unsafe: str, format: str) -> dict[str, str]:
    """Each name as a format can hold it: what matches `unsafe` is percent-encoded, as in a URL."""
    pattern = re.compile(rf"{unsafe}|{UNPRINTABLE.pattern}|%(?=[0-9A-Fa-f]{{2}})")
    spelled = {name: pattern.sub(lambda found: f"%{found[0].encode().hex('%').upper()}", name) for name in names}
    note_renaming(spelled, format)
    return spelled


def note_renaming(spelled: dict[str, str], format: str) -> None:
    if changed := [name for name, spelling in spelled.items() if name != spelling]:
        example = f"{changed[0]!r} is written as {spelled[changed[0]]!r}"
        log.info("%s cannot hold %d of the item names as they are: %s.", format, len(changed), example)


def _quoted(text: str) -> str:
    """A string of the DOT language, which dagitty shares."""
    return '"' + text.replace('"', '\\"') + '"'


def _edge_facts(edge: dict) -> dict[str, str]:
    shares = {share: f"{edge[share]:.6g}" for share in _SHARES if pd.notna(edge[share])}
    return {"verdict": edge["verdict"], **shares}


def _attribute_list(attributes: dict[str, str]) -> str:
    return "[" + ", ".join(f"{name}={_quoted(value)}" for name, value in attributes.items()) + "]"


def require_directions(edges: pd.DataFrame, format: str) -> None:
    undirected = edges[~edges["directed"]]
    if len(undirected):
        source, target = undirected.iloc[0][["from", "to"]]
        raise InputError(
            f"{format} needs a direction for every edge, and this network has none between {source!r} and "
            f"{target!r}. Export DOT, GraphML, dagitty or the strength table, which keep undirected edges."
        )


def dot(analysis: Analysis, network: Consensus) -> str:
    """For Graphviz, styled as the figures are."""
    # A backslash escapes a quote, and readers differ on whether it escapes itself.
    spelled = _spellings(network.names, r"\\", "DOT")
    lines = [f"graph {_attribute_list({'fontname': FONTS[0]})}"]
    lines.append(f"node {_attribute_list({'shape': 'box', 'style': 'rounded', 'fontname': FONTS[0]})}")
    members: dict[str, list[str]] = {}
    for item, group in zip(analysis.items, boxed_groups(analysis.items), strict=True):
        members.setdefault(group, []).append(f"{_quoted(spelled[item.name])} {_attribute_list(_label(item.name))}")
    lines += members.pop("", [])
    for number, (group, nodes) in enumerate(members.items()):
        look = _attribute_list(_label(group) | {"color": RULE, "bgcolor": SHADE})
        lines += [f"subgraph cluster_{number} {{", f"  graph {look}", *(f"  {node}" for node in nodes), "}"]
    for edge in network.edges.to_dict("records"):
        style = EDGE_STYLES[edge["verdict"]]
        attributes = _edge_facts(edge) | {
            "dir": "forward" if edge["directed"] else "none",
            "arrowhead": "normal" if style.plain else "empty",
            "style": "solid" if style.plain else "dashed" if edge["verdict"] == "undetermined" else "dotted",
            "color": style.colour,
            "penwidth": f"{1.5 * edge_width(edge['strength']):.2f}",
        }
        source, target = (_quoted(spelled[edge[end]]) for end in ("from", "to"))
        lines.append(f"{source} -> {target} {_attribute_list(attributes)}")
    return "".join(["digraph network {\n", *(f"  {line}\n" for line in lines), "}\n"])


def _label(text: str) -> dict[str, str]:
    """Graphviz reads backslash codes and HTML entities in a label."""
    return {"label": printable(text).replace("\\", "\\\\").replace("&", "&amp;")}


def dagitty(network: Consensus) -> str:
    # A backslash escapes a quote but not itself, and a node called "graph" holds the graph's options.
    spelled = _spellings(network.names, r'\\(?="|$)|^g(?=raph$)', "dagitty")
    lines = [_quoted(name) for name in spelled.values()]
    for edge in network.edges.to_dict("records"):
        ends = (" -> " if edge["directed"] else " -- ").join(_quoted(spelled[edge[end]]) for end in ("from", "to"))
        lines.append(f"{ends} {_attribute_list(_edge_facts(edge))}")
    return "\n".join([f"{'dag' if network.edges['directed'].all() else 'pdag'} {{", *lines, "}\n"])


def graphml(analysis: Analysis, network: Consensus) -> bytes:
    """Few programs read a mixed graph, so an undirected edge goes both ways with `directed` false."""
    import networkx as nx

    spelled = _spellings(network.names, "(?!)", "GraphML")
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
    spelled = _spellings(network.names, r"[][|:]", "A model string")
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
