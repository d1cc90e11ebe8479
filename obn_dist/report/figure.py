"""Figures for print, as matplotlib figures and as SVG, PDF or PNG files."""

from collections.abc import Mapping
from math import sqrt
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from obn_dist.analysis.consensus import MAJORITY, Consensus, Threshold, best_network, consensus
from obn_dist.analysis.record import Analysis
from obn_dist.errors import InputError
from obn_dist.files import write_file
from obn_dist.report.charts import draw_trace
from obn_dist.report.choices import FIGURE_FORMATS, KINDS
from obn_dist.report.drawing import Drawing
from obn_dist.report.effects import effect_figure
from obn_dist.report.graph_files import require_resamples
from obn_dist.report.heatmap import draw_heatmap
from obn_dist.report.network import all_items, network_figure, panels_figure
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


def save(figure: "Figure", path: str | PathLike[str], format: str | None = None, dpi: float | None = None) -> None:
    from obn_dist.report.canvas import figure_bytes

    format = format or Path(path).suffix.lower().lstrip(".")
    if format not in FIGURE_FORMATS:
        raise InputError(f"Cannot write a figure as {path}. End its name in .svg, .pdf or .png.")
    finest = int(sqrt(_MOST_PIXELS / figure.get_size_inches().prod()))
    if dpi is not None and not 10 <= dpi <= finest:
        raise InputError(f"This figure cannot have {dpi:g} dpi. Choose from 10 to {finest}, or write SVG or PDF.")
    write_file(path, figure_bytes(figure, format, dpi or min(_PRINT_DPI, finest)))


def _figure(drawing: Drawing) -> "Figure":
    from obn_dist.report.canvas import to_figure

    return to_figure(drawing)
