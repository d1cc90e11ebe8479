"""Which causal effects a report shows, and what is said beneath each."""

import logging
from collections.abc import Sequence

import pandas as pd

from obn_dist.analysis.record import Analysis
from obn_dist.analysis.verdicts import PLAIN_ARROWS
from obn_dist.files import terminal_text
from obn_dist.questions.effects import Effect, effect, effects
from obn_dist.report.charts import draw_effect
from obn_dist.report.drawing import Drawing, titled
from obn_dist.report.style import FONT_SIZE
from obn_dist.survey.items import Level

log = logging.getLogger(__name__)

_SHOWN = 4
_REPLICATES = 100
"""Every run writes a page, so the effects that nobody asked for must cost little."""


def page_effects(analysis: Analysis, edges: pd.DataFrame, asked: Sequence[tuple[str, str]]) -> list[Effect]:
    """Those asked for, or else those along the surest arrows that the best network has too."""
    if asked:
        return [effect(analysis, cause, outcome) for cause, outcome in asked]
    arrows = edges[edges["directed"] & edges["in_network"]]
    if arrows.empty:
        return []
    surest = arrows.assign(plain=arrows["verdict"].isin(PLAIN_ARROWS), sound=arrows["verdict"] != "suspect")
    surest = surest.sort_values(["plain", "sound", "probability"], ascending=False).head(_SHOWN)
    return effects(analysis, list(zip(surest["from"], surest["to"], strict=True)), replicates=_REPLICATES)


def effect_chart(found: Effect) -> Drawing:
    chart = draw_effect(found.effects, found.cause, found.outcome, found.cause.levels.index(found.reference))
    return titled(chart, f"{found.cause.name} → {found.outcome.name}", FONT_SIZE)


def effect_figure(analysis: Analysis, cause: str, outcome: str, reference: Level | None) -> Drawing:
    found = effect(analysis, cause, outcome, reference)
    for notice in found.notices:
        log.info("%s", terminal_text(notice))
    return effect_chart(found)
