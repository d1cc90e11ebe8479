"""The figure of a case-dropping analysis."""

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from obn_dist.analysis.stability import CONFIDENCE, LEAST_CORRELATION, STATISTICS, Stability
from obn_dist.report.style import FONT_SIZE, MUTED, PALETTE


def plot_stability(stability: Stability) -> Figure:
    """The band's lower edge crosses the dotted line where the CS coefficient's condition fails."""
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
