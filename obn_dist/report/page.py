"""report.html: one file that needs no network. Its pictures and tables are there without its script, too."""

from collections.abc import Mapping, Sequence
from functools import cache
from math import floor
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from obn_dist.analysis.consensus import MAJORITY, Consensus, Threshold, consensus, pairs, select
from obn_dist.analysis.record import Analysis
from obn_dist.analysis.verdicts import PLAIN_ARROWS, VERDICTS
from obn_dist.catalogue import METHODS
from obn_dist.report.charts import draw_trace
from obn_dist.report.effects import effect_chart, page_effects
from obn_dist.report.heatmap import draw_heatmap
from obn_dist.report.layout import Layout, arrange
from obn_dist.report.methods import describe
from obn_dist.report.network import all_items, draw_legend, draw_network, network_figure
from obn_dist.report.svg import svg
from obn_dist.report.tables import difference_rows, edge_rows, settings_rows, shared_notices

_LEGEND_WIDTH = 565
_FAINTEST = 0.1
_MOST_FAINT = 1000
"""Pairs below the threshold that the slider can reach. Resamples of a wide survey join most pairs once."""


def render(analysis: Analysis, threshold: Threshold = MAJORITY, effects: Sequence[tuple[str, str]] = ()) -> str:
    """`effects` holds (cause, outcome) pairs to plot in place of the surest arrows."""
    table = pairs(analysis)
    chosen = select(analysis, table, threshold)
    slider = _slider([table], chosen) if analysis.settings.bootstrap else None
    edges = _within_reach(table, slider)
    layout = arrange(analysis.items, [chosen.edges])
    return _page(
        "report.html",
        analysis,
        slider,
        layout,
        edges,
        chosen=chosen,
        counts=chosen.edges["verdict"].value_counts(),
        network=draw_network(layout, edges, chosen.measure, chosen.threshold),
        rows=edge_rows(analysis, layout, edges),
        heatmap=draw_heatmap(analysis) if slider else None,
        trace=draw_trace(analysis.trace) if len(analysis.trace) > 1 else None,
        effects=[(found, effect_chart(found)) for found in page_effects(analysis, chosen.edges, effects)],
        methods=describe(analysis, chosen.rule, analysis.summary["rows_used"]),
    )


def render_groups(groups: Mapping[str, Analysis], differences: pd.DataFrame, threshold: Threshold = MAJORITY) -> str:
    """The groups of a --by run side by side, in one layout."""
    tables = {group: pairs(analysis) for group, analysis in groups.items()}
    networks = [select(groups[group], table, threshold) for group, table in tables.items()]
    # Estimated thresholds differ by group, but no group has a pair between its own and the highest.
    chosen = max(networks, key=lambda network: network.threshold)
    first = next(iter(groups.values()))
    slider = _slider(list(tables.values()), chosen) if first.settings.bootstrap else None
    tables = {group: _within_reach(table, slider) for group, table in tables.items()}
    layout = arrange(all_items(groups.values()), [network.edges for network in networks])
    respondents = sum(analysis.summary["rows_used"] for analysis in groups.values())
    return _page(
        "groups.html",
        first,
        slider,
        layout,
        pd.concat(tables.values()),
        groups=groups,
        respondents=respondents,
        shared_notices=shared_notices(groups),
        chosen=chosen,
        networks={
            name: draw_network(layout, table, chosen.measure, chosen.threshold) for name, table in tables.items()
        },
        rows=difference_rows(layout, differences, tables, chosen.measure),
        methods=describe(first, chosen.rule, respondents, len(groups)),
    )


def render_summary(analysis: Analysis) -> str:
    """For a notebook: no script, and no style that could reach the rest of the notebook."""
    chosen = consensus(analysis)
    figure = network_figure(analysis.items, chosen.edges)
    return _templates().get_template("summary.html").render(analysis=analysis, chosen=chosen, figure=figure)


def _slider(tables: Sequence[pd.DataFrame], chosen: Consensus) -> dict[str, Any]:
    lowest, most = _FAINTEST, _MOST_FAINT // len(tables)
    for table in tables:
        faint = table[chosen.measure][table[chosen.measure] <= chosen.threshold].nlargest(most + 1)
        if len(faint) > most:
            lowest = max(lowest, faint.min())
    return {
        "measure": chosen.measure,
        "at": chosen.threshold,
        "lowest": floor(100 * min(lowest, chosen.threshold)) / 100,
    }


def _within_reach(table: pd.DataFrame, slider: dict[str, Any] | None) -> pd.DataFrame:
    return table if slider is None else table[table[slider["measure"]] > slider["lowest"]]


def _page(template: str, analysis: Analysis, slider: Any, layout: Layout, edges: pd.DataFrame, **content: Any) -> str:
    present = set(edges["verdict"])
    return (
        _templates()
        .get_template(template)
        .render(
            analysis=analysis,
            method=METHODS[analysis.settings.method],
            grouping=analysis.settings.grouping_name,
            slider=slider,
            boxed=bool(layout.boxes),
            legend=draw_legend(edges, max(layout.width, _LEGEND_WIDTH), layout.ink),
            verdicts={verdict: meaning for verdict, meaning in VERDICTS.items() if verdict in present},
            plain=PLAIN_ARROWS,
            settings=settings_rows(analysis),
            **content,
        )
    )


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("obn_dist.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.filters |= {"svg": svg, "number": _number, "count": lambda count: f"{count:,.0f}"}
    return templates


def _number(value: float | None, decimals: int = 2) -> str:
    return "" if value is None or value != value else f"{value:.{decimals}f}"
