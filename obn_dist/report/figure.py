"""Figures for print, as matplotlib figures and as SVG, PDF or PNG files."""

from collections.abc import Mapping
from math import sqrt
from os import PathLike
from typing import TYPE_CHECKING

from obn_dist.analysis.consensus import MAJORITY, Consensus, Threshold, best_network, consensus
from obn_dist.analysis.record import Analysis
from obn_dist.analysis.stability import CONFIDENCE, LEAST_CORRELATION, STATISTICS, Stability
from obn_dist.command_settings import KINDS
from obn_dist.errors import InputError
from obn_dist.files import write_file
from obn_dist.report.charts import draw_trace
from obn_dist.report.drawing import Drawing
from obn_dist.report.effects import effect_figure
from obn_dist.report.graph_files import require_resamples
from obn_dist.report.heatmap import draw_heatmap
from obn_dist.report.network import all_items, network_figure, panels_figure
from obn_dist.report.style import FONT_SIZE, MUTED, PALETTE
from obn_dist.survey.items import Level

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PRINT_DPI = 600
_MOST_PIXELS = 100e6


def chosen_network(analysis: Analysis, kind: str, threshold: Threshold | None) -> Consensus:
    if kind == "network":
        return consensus(analysis, MAJORITY if threshold is None else threshold)
    if kind != "best":
        raise InputError(f"The kind {kind!r} is not possible here. Choose 'network' or 'best'.")
    if threshold is not None:
        raise InputError("The best network has no threshold. Leave it out, or choose the kind 'network'.")
    return best_network(analysis)


def plot(
    analysis: Analysis,
    kind: str | None = None,
    *,
    threshold: Threshold | None = None,
    cause: str | None = None,
    outcome: str | None = None,
    reference: Level | None = None,
) -> "Figure":
    """The kind is one of KINDS: by default "effect" if a cause is named, and else "network"."""
    about_effect = any(option is not None for option in (cause, outcome, reference))
    kind = kind or ("effect" if about_effect else "network")
    if kind not in KINDS:
        raise InputError(f"There is no figure of the kind {kind!r}. Choose one of {', '.join(KINDS)}.")
    if about_effect and kind != "effect":
        raise InputError("A cause, outcome or reference belongs to the kind 'effect'. Leave it out.")
    if kind in ("network", "best"):
        return _figure(network_figure(analysis.items, chosen_network(analysis, kind, threshold).edges))
    if threshold is not None:
        raise InputError("A threshold belongs to the kind 'network'. Leave it out.")
    if kind == "heatmap":
        require_resamples(analysis, "The heat map")
        return _figure(draw_heatmap(analysis))
    if kind == "trace":
        if not analysis.trace:
            raise InputError(f"The method {analysis.settings.method} kept no score by iteration. Plot another kind.")
        return _figure(draw_trace(analysis.trace))
    if cause is None or outcome is None:
        raise InputError("An effect figure needs two items. Name the cause and the outcome.")
    return _figure(effect_figure(analysis, cause, outcome, reference))


def plot_panels(
    analyses: Mapping[str, Analysis],
    threshold: Threshold | None = None,
    best: bool = False,
    columns: int | None = None,
) -> "Figure":
    """One network per title, with every item in the same place in all."""
    kind = "best" if best else "network"
    networks = {}
    for name, analysis in analyses.items():
        title = f"{analysis.settings.grouping_name} = {name}" if name == analysis.summary.get("group") else name
        networks[title] = chosen_network(analysis, kind, threshold).edges
    return _figure(panels_figure(all_items(analyses.values()), networks, columns))


def plot_stability(stability: Stability) -> "Figure":
    """The band's lower edge crosses the dotted line where the CS coefficient's condition fails."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter

    figure = Figure(figsize=(7, 2.3), layout="constrained")
    by_share = stability.correlations.groupby("dropped")
    panels = figure.subplots(1, len(STATISTICS), sharex=True, sharey=True)
    for axes, (name, coefficient) in zip(panels, stability.coefficients.items(), strict=True):
        values = by_share[name]
        mean, low, high = values.mean(), values.quantile(1 - CONFIDENCE), values.quantile(CONFIDENCE)
        axes.fill_between(mean.index, low, high, color=PALETTE[0], alpha=0.2, linewidth=0)
        axes.plot(mean, color=PALETTE[0], marker="o", markersize=3, linewidth=1)
        axes.axhline(LEAST_CORRELATION, color=MUTED, linestyle=":", linewidth=1)
        axes.set_title(f"{name}, CS {coefficient:.2f}".replace("nan", "undefined"), fontsize=FONT_SIZE)
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.tick_params(labelsize=FONT_SIZE - 1)
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set_xlim(left=0)
    panels[0].set_ylim(min(0, panels[0].get_ylim()[0]), 1.03)
    panels[0].set_ylabel("Correlation with the full data", fontsize=FONT_SIZE)
    figure.supxlabel("Respondents dropped", fontsize=FONT_SIZE)
    return figure


def save(figure: "Figure", path: str | PathLike[str], format: str, dpi: float | None) -> None:
    from obn_dist.report.canvas import figure_bytes

    finest = int(sqrt(_MOST_PIXELS / figure.get_size_inches().prod()))
    if dpi is not None and not 10 <= dpi <= finest:
        raise InputError(f"This figure cannot have {dpi:g} dpi. Choose from 10 to {finest}, or write SVG or PDF.")
    write_file(path, figure_bytes(figure, format, dpi or min(_PRINT_DPI, finest)))


def _figure(drawing: Drawing) -> "Figure":
    from obn_dist.report.canvas import to_figure

    return to_figure(drawing)
