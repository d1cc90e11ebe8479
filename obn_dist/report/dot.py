"""A network for Graphviz, styled as the figures are."""

from obn_dist.analysis.consensus import Consensus
from obn_dist.analysis.record import Analysis
from obn_dist.report.graph_files import attribute_list, edge_facts, printable, quoted, spellings
from obn_dist.report.layout import boxed_groups
from obn_dist.report.style import EDGE_STYLES, FONTS, RULE, SHADE, edge_width


def dot(analysis: Analysis, network: Consensus) -> str:
    # A backslash escapes a quote, and readers differ on whether it escapes itself.
    spelled = spellings(network.names, r"\\", "DOT")
    lines = [f"graph {attribute_list({'fontname': FONTS[0]})}"]
    lines.append(f"node {attribute_list({'shape': 'box', 'style': 'rounded', 'fontname': FONTS[0]})}")
    members: dict[str, list[str]] = {}
    for item, group in zip(analysis.items, boxed_groups(analysis.items), strict=True):
        members.setdefault(group, []).append(f"{quoted(spelled[item.name])} {attribute_list(_label(item.name))}")
    lines += members.pop("", [])
    for number, (group, nodes) in enumerate(members.items()):
        look = attribute_list(_label(group) | {"color": RULE, "bgcolor": SHADE})
        lines += [f"subgraph cluster_{number} {{", f"  graph {look}", *(f"  {node}" for node in nodes), "}"]
    for edge in network.edges.to_dict("records"):
        style = EDGE_STYLES[edge["verdict"]]
        attributes = edge_facts(edge) | {
            "dir": "forward" if edge["directed"] else "none",
            "arrowhead": "normal" if style.plain else "empty",
            "style": "solid" if style.plain else "dashed" if edge["verdict"] == "undetermined" else "dotted",
            "color": style.colour,
            "penwidth": f"{1.5 * edge_width(edge['strength']):.2f}",
        }
        lines.append(f"{quoted(spelled[edge['from']])} -> {quoted(spelled[edge['to']])} {attribute_list(attributes)}")
    return "".join(["digraph network {\n", *(f"  {line}\n" for line in lines), "}\n"])


def _label(text: str) -> dict[str, str]:
    """Graphviz reads backslash codes and HTML entities in a label."""
    return {"label": printable(text).replace("\\", "\\\\").replace("&", "&amp;")}
