"""The contents of the page's tables, as plain records."""

import json
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import pandas as pd

from obn_dist.analysis.record import Analysis
from obn_dist.report.layout import Layout
from obn_dist.report.network import pair_keys

Record = dict[str, Any]


def edge_rows(analysis: Analysis, layout: Layout, edges: pd.DataFrame) -> list[Record]:
    coefficients = _coefficients(analysis)
    best = dict(zip(pair_keys(layout, analysis.best), analysis.best.to_dict("records"), strict=True))
    rows: list[Any] = edges.assign(key=pair_keys(layout, edges)).to_dict("records")
    for row in rows:
        edge = best.get(row["key"])
        if edge is None:
            row["best"] = "no"
        elif not edge["directed"]:
            row["best"] = "undirected"
        else:
            row["best"] = "yes" if edge["from"] == row["from"] else "reversed"
            levels = coefficients.get((edge["from"], edge["to"]))
            row["coefficients"] = levels and f"{edge['from']} on the latent scale of {edge['to']}. {'; '.join(levels)}"
    return rows


def _coefficients(analysis: Analysis) -> dict[tuple[str, str], list[str]]:
    table = analysis.fitted.estimates
    table = table[(table["term"] == "effect") & table["estimate"].notna()]
    levels = defaultdict(list)
    columns = (table[name].tolist() for name in ("parent", "item", "label", "estimate", "error", "separated"))
    for parent, item, label, estimate, error, separated in zip(*columns, strict=True):
        note = " (separated)" if separated else f" (SE {error:.2f})" if error > 0 else ""
        levels[parent, item].append(f"{label}: {estimate:.2f}{note}")
    return levels


def difference_rows(
    layout: Layout, differences: pd.DataFrame, networks: Mapping[str, pd.DataFrame], measure: str
) -> list[Record]:
    """The pairs that any of the networks draws. `peak` is the highest that the measure gets in one."""
    drawn = pd.concat(networks.values())
    peaks = drawn[measure].set_axis(pd.Index(pair_keys(layout, drawn), dtype=str)).groupby(level=0).max().rename("peak")
    keyed = differences.assign(key=pd.array(pair_keys(layout, differences), dtype=str))
    rows: list[Any] = keyed.join(peaks, on="key", how="inner").sort_index().to_dict("records")
    return rows


def shared_notices(groups: Mapping[str, Analysis]) -> list[str]:
    first, *others = (analysis.summary["notices"] for analysis in groups.values())
    return [notice for notice in first if all(notice in notices for notices in others)]


def settings_rows(analysis: Analysis) -> dict[str, str]:
    """Every setting that has a value, and the versions of the software."""
    settings = analysis.settings.model_dump(mode="json", exclude_none=True)
    shown = {
        name: json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else str(value)
        for name, value in settings.items()
        if value != []
    }
    versions = ", ".join(f"{name} {version}" for name, version in analysis.summary.get("versions", {}).items())
    return shown | {"versions": versions}
