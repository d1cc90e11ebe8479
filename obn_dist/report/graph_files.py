"""A network or its strengths in the formats of other programs."""

import logging
import re
from collections.abc import Sequence
from dataclasses import replace
from io import BytesIO
from itertools import permutations

import pandas as pd

from obn_dist.analysis.consensus import Consensus
from obn_dist.analysis.record import Analysis
from obn_dist.errors import InputError
from obn_dist.files import csv_text
from obn_dist.report.cast import best_loadings, trait_names, with_traits
from obn_dist.report.drawing import UNPRINTABLE, printable
from obn_dist.report.layout import boxed_groups
from obn_dist.report.style import FONTS, RULE, SHADE, EdgeStyle, edge_style, loading_style

log = logging.getLogger(__name__)

_NUMBERS = ("strength", "probability", "direction", "weight")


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


def _numbers(edge: dict) -> dict[str, float]:
    return {name: edge[name] for name in _NUMBERS if pd.notna(edge.get(name))}


def _edge_facts(edge: dict) -> dict[str, str]:
    return {"verdict": edge["verdict"], **{name: f"{value:.6g}" for name, value in _numbers(edge).items()}}


def _edges(analysis: Analysis, network: Consensus) -> list[dict]:
    return with_traits(analysis, network.edges, network).to_dict("records")


def refuse_traits(analysis: Analysis, format: str) -> None:
    """Without its traits, the network would say that their items are unrelated."""
    if trait_names(analysis):
        raise InputError(
            f"{format} cannot hold hidden traits, and this result has {len(trait_names(analysis))}. Export dagitty, "
            "GraphML or DOT, which can, or learn again with --traits none."
        )


def note_traits(analysis: Analysis, format: str) -> None:
    if trait_names(analysis):
        log.warning(
            "%s holds only the edges between items. The traits are in loadings.arrow and trait_edges.arrow.", format
        )


def _note_style(analysis: Analysis, format: str) -> None:
    if analysis.summary.get("response_style"):
        log.warning("%s leaves out the response style, which bears on every rating scale.", format)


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
    """For Graphviz, styled as the figures are, and like them with the main loadings only."""
    _note_style(analysis, "DOT")
    traits, loadings = trait_names(analysis), best_loadings(analysis).query("main")
    # A backslash escapes a quote, and readers differ on whether it escapes itself.
    spelled = _spellings([*network.names, *traits], r"\\", "DOT")
    ids = {name: _quoted(spelling) for name, spelling in spelled.items()}
    lines = [f"graph {_attribute_list({'fontname': FONTS[0]})}"]
    lines.append(f"node {_attribute_list({'shape': 'box', 'style': 'rounded', 'fontname': FONTS[0]})}")
    lines += [f"{ids[trait]} {_attribute_list(_label(trait) | {'shape': 'ellipse'})}" for trait in traits]
    members: dict[str, list[str]] = {}
    for item, group in zip(analysis.items, boxed_groups(analysis.items), strict=True):
        members.setdefault(group, []).append(f"{ids[item.name]} {_attribute_list(_label(item.name))}")
    lines += members.pop("", [])
    for number, (group, nodes) in enumerate(members.items()):
        look = _attribute_list(_label(group) | {"color": RULE, "bgcolor": SHADE})
        lines += [f"subgraph cluster_{number} {{", f"  graph {look}", *(f"  {node}" for node in nodes), "}"]
    for trait, item, loading in loadings[["trait", "item", "loading"]].itertuples(index=False):
        attributes = {"loading": f"{loading:.6g}"} | _line(loading_style(loading))
        lines.append(f"{ids[trait]} -> {ids[item]} {_attribute_list(attributes)}")
    for edge in _edges(analysis, network):
        style, facts = edge_style(edge), _edge_facts(edge)
        # To Graphviz, "weight" is how hard an edge pulls, and cannot be negative.
        attributes = {"standardised_weight" if name == "weight" else name: value for name, value in facts.items()}
        attributes |= {
            "dir": "forward" if edge["directed"] else "none",
            "arrowhead": "normal" if style.plain else "empty",
        }
        lines.append(f"{ids[edge['from']]} -> {ids[edge['to']]} {_attribute_list(attributes | _line(style))}")
    return "".join(["digraph network {\n", *(f"  {line}\n" for line in lines), "}\n"])


def _line(style: EdgeStyle) -> dict[str, str]:
    return {
        "style": "dashed" if style.dashes else "solid",
        "color": style.colour,
        "penwidth": f"{1.5 * style.width:.2f}",
    }


def _label(text: str) -> dict[str, str]:
    """Graphviz reads backslash codes and HTML entities in a label."""
    return {"label": printable(text).replace("\\", "\\\\").replace("&", "&amp;")}


def dagitty(analysis: Analysis, network: Consensus) -> str:
    """Traits are latent nodes. Every loading is there, since each opens a path."""
    _note_style(analysis, "dagitty")
    traits, edges = trait_names(analysis), _edges(analysis, network)
    # A backslash escapes a quote but not itself, and a node called "graph" holds the graph's options.
    spelled = _spellings([*network.names, *traits], r'\\(?="|$)|^g(?=raph$)', "dagitty")
    ids = {name: _quoted(spelling) for name, spelling in spelled.items()}
    lines = [*(ids[name] for name in network.names), *(f"{ids[trait]} [latent]" for trait in traits)]
    for trait, item, loading in best_loadings(analysis)[["trait", "item", "loading"]].itertuples(index=False):
        lines.append(f"{ids[trait]} -> {ids[item]} {_attribute_list({'loading': f'{loading:.6g}'})}")
    for edge in edges:
        mark = "->" if edge["directed"] else "--"
        lines.append(f"{ids[edge['from']]} {mark} {ids[edge['to']]} {_attribute_list(_edge_facts(edge))}")
    return "\n".join([f"{'dag' if all(edge['directed'] for edge in edges) else 'pdag'} {{", *lines, "}\n"])


def graphml(analysis: Analysis, network: Consensus) -> bytes:
    """Few programs read a mixed graph, so an undirected edge goes both ways with `directed` false."""
    import networkx as nx

    _note_style(analysis, "GraphML")
    spelled = _spellings([*network.names, *trait_names(analysis)], "(?!)", "GraphML")
    graph = nx.DiGraph()
    for item in analysis.items:
        name = spelled[item.name]
        graph.add_node(name, label=name, kind="item", text=printable(item.text), group=printable(item.group))
    for trait in analysis.summary.get("traits", ()):
        name = spelled[trait["name"]]
        graph.add_node(name, label=name, kind="trait", reliability=trait["reliability"])
    for row in best_loadings(analysis).to_dict("records"):
        graph.add_edge(
            spelled[row["trait"]], spelled[row["item"]], directed=True, loading=row["loading"], main=row["main"]
        )
    edges = replace(network, edges=with_traits(analysis, network.edges, network)).network.edges(data=True)
    for source, target, edge in edges:
        known = {"directed": edge["directed"], "verdict": edge["verdict"], **_numbers(edge)}
        graph.add_edge(spelled[source], spelled[target], **known)
    buffer = BytesIO()
    nx.write_graphml(graph, buffer, named_key_ids=True)
    return buffer.getvalue()


def model_string(analysis: Analysis, network: Consensus) -> str:
    """For bnlearn's `model2network`."""
    refuse_traits(analysis, "A model string")
    _note_style(analysis, "A model string")
    require_directions(network.edges, "A model string")
    spelled = _spellings(network.names, r"[][|:]", "A model string")
    parents = network.edges.groupby("to")["from"].agg(lambda names: "|" + ":".join(spelled[name] for name in names))
    return "".join(f"[{spelled[name]}{parents.get(name, '')}]" for name in network.names) + "\n"


def strength_table(analysis: Analysis) -> str:
    """As bnlearn's `boot.strength` gives it: a row for every ordered pair, seen or not."""
    require_resamples(analysis, "A strength table")
    note_traits(analysis, "A strength table")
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
