"""How the groups differ, for their page."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from obn_dist.analysis.differences import LEVEL, conclusions
from obn_dist.report.cast import Cast
from obn_dist.report.tables import Record, Table, known
from obn_dist.report.wording import estimate, number


@dataclass(frozen=True, eq=False)
class Comparison:
    conclusions: list[str]
    highlights: list[str]
    """Which group has what, for each significant difference."""
    table: Table
    marked: pd.DataFrame
    means: list[Record]
    loadings: list[Record]
    """Those that differ significantly."""


def significant(differences: pd.DataFrame) -> pd.DataFrame:
    """Results of format 1 have no tests."""
    return differences[differences["p_adjusted"] < LEVEL] if "p_adjusted" in differences else differences.head(0)


def _p(value: float | None) -> str:
    return "< 0.001" if value is not None and value < 0.001 else number(value, 3)


def compared(
    cast: Cast, links: Sequence[Record], differences: pd.DataFrame, summary: Mapping[str, Any], grouping: str
) -> Comparison:
    """The table has the pairs that differ significantly, and those that any group's figure can draw."""
    groups, marked = list(summary["groups"]), significant(differences)
    differing = set(cast.pair_keys(marked))
    keys = pd.Series(cast.pair_keys(differences), differences.index, dtype=str)
    kept = differences[keys.isin([*(link["pair"] for link in links), *differing])]

    rows, highlights = [], []
    for key, row in zip(cast.pair_keys(kept), kept.to_dict("records"), strict=True):
        weights = pd.Series({group: row.get(f"weight:{group}") for group in groups}, dtype=float)
        facts = {
            "Adjusted p": _p(row.get("p_adjusted")),
            **{f"Weight in {group}": number(weight) for group, weight in weights.items()},
        }
        ends = [row["from"], "—", row["to"]]
        if key in differing:
            ranked = weights.dropna().sort_values(key=abs, ascending=False)
            shown = (f"{number(weight)} for {grouping} = {group}" for group, weight in ranked.items())
            highlights.append(f"{' '.join(ends)} has a weight of {', '.join(shown)}.")
        rows.append({"pair": key, "ends": ends, "significant": key in differing, "facts": known(facts)})

    means = summary.get("trait_means", [])
    mean_highlights = [
        f"The trait {row['trait']} is {number(abs(row['difference']))} standard deviations "
        f"{'higher' if row['difference'] > 0 else 'lower'} for {grouping} = {row['group']} than for {row['reference']}."
        for row in sorted(means, key=lambda row: -abs(row["difference"]))
        if row["p_adjusted"] < LEVEL
    ]
    return Comparison(
        conclusions(summary),
        [*highlights, *mean_highlights],
        Table.of(rows, ["Adjusted p", *(f"Weight in {group}" for group in groups)], kept),
        marked,
        [
            {
                "Trait": row["trait"],
                "Group": row["group"],
                "Compared with": row["reference"],
                "Difference": estimate(row["difference"], row["lower"], row["upper"]),
                "Adjusted p": _p(row["p_adjusted"]),
            }
            for row in means
        ],
        [
            {"Trait": row["trait"], "Item": row["item"], "Adjusted p": _p(row["p_adjusted"])}
            for row in (summary.get("loadings_test") or {}).get("loadings", ())
            if row["p_adjusted"] < LEVEL
        ],
    )
