"""The fitted best network in the Bayesian Interchange Format, as pgmpy and pyAgrum read it."""

import json
import re
import unicodedata
from collections.abc import Sequence
from itertools import product
from math import prod

from obn_dist.analysis.record import Analysis
from obn_dist.errors import InputError
from obn_dist.report.graph_files import note_renaming, refuse_traits, require_directions

MOST_PROBABILITIES = 10_000_000
_KEYWORDS = {"network", "variable", "probability", "property", "type", "discrete", "table", "default"}


def bif(analysis: Analysis) -> str:
    refuse_traits(analysis, "BIF")
    if analysis.summary.get("response_style"):
        raise InputError("BIF cannot hold this result's response style. Learn again with --traits none.")
    if continuous := [item.name for item in analysis.items if item.continuous]:
        raise InputError(f"BIF cannot hold the continuous column {continuous[0]!r}. Export dagitty, GraphML or DOT.")
    require_directions(analysis.best, "BIF")
    names = dict(zip(analysis.names, _identifiers(analysis.names), strict=True))
    states = {item.name: _identifiers(item.levels) for item in analysis.items}
    parent_levels = analysis.best.groupby("to")["from"].agg(
        lambda parents: float(prod(len(states[p]) for p in parents))
    )
    size = sum(len(states[name]) * parent_levels.get(name, 1) for name in names)
    if size > MOST_PROBABILITIES:
        raise InputError(
            f"BIF lists every combination of an item's parents, here {size:,.0f} probabilities, and the limit is "
            f"{MOST_PROBABILITIES:,}. Learn again with --max-parents, or use 'obn query' on this result."
        )
    note_renaming(names, "BIF")

    lines = [f"// {identifier} is {_comment(name)}" for name, identifier in names.items() if identifier != name]
    lines += ["network obn {", "}"]
    for name, identifier in names.items():
        levels = f"  type discrete [ {len(states[name])} ] {{ {', '.join(states[name])} }};"
        lines += [f"variable {identifier} {{", levels, "}"]
    for name in names:
        parents, table = analysis.fitted.probability_table(name)
        given = " | " + ", ".join(names[parent] for parent in parents) if parents else ""
        lines.append(f"probability ( {names[name]}{given} ) {{")
        rows = table.reshape(-1, len(states[name]))
        for setting, row in zip(product(*(states[parent] for parent in parents)), rows.tolist(), strict=True):
            lines.append(f"  {'(' + ', '.join(setting) + ')' if parents else 'table'} {', '.join(map(repr, row))};")
        lines.append("}")
    return "\n".join(lines) + "\n"


def _identifiers(names: Sequence[object]) -> list[str]:
    """BIF has no quoting, and its readers agree only on ASCII words and, for levels, whole numbers."""
    words = [str(name) if isinstance(name, int) else _word(str(name)) for name in names]
    taken = {word for word, name in zip(words, names, strict=True) if word == str(name)}
    for position, name in enumerate(names):
        if words[position] != str(name):
            while words[position] in taken:
                words[position] += f"_{position + 1}"
            taken.add(words[position])
    return words


def _word(name: str) -> str:
    unaccented = "".join(letter for letter in unicodedata.normalize("NFKD", name) if not unicodedata.combining(letter))
    word = re.sub(r"[^A-Za-z0-9_]+", "_", unaccented.replace("ß", "ss"))
    return word if re.match("[A-Za-z_]", word) and word not in _KEYWORDS else f"_{word}"


def _comment(name: str) -> str:
    """A JSON string. Its slashes are escaped, or they could open a comment within the comment."""
    return json.dumps(name, ensure_ascii=False).replace("/", "\\u002f")
