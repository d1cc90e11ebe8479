"""Which causal effects the page shows, and the rows of each."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from obn_dist.analysis.record import Analysis
from obn_dist.analysis.verdicts import PLAIN_ARROWS
from obn_dist.questions.effects import Effect, effect, effects
from obn_dist.report.wording import estimate

_SHOWN = 4
_REPLICATES = 100
"""Every run writes a page, so the effects that nobody asked for must cost little."""


def page_effects(analysis: Analysis, edges: pd.DataFrame, asked: Sequence[tuple[str, str]]) -> list[Effect]:
    """Those asked for, or else those along the largest arrows whose direction can be believed."""
    if asked:
        return [effect(analysis, cause, outcome) for cause, outcome in asked]
    arrows = edges[edges["directed"] & edges["in_network"] & edges["verdict"].isin(PLAIN_ARROWS)]
    if arrows.empty:
        return []
    sizes = arrows["weight"].abs()
    largest = arrows.loc[sizes.sort_values(ascending=False, kind="stable").index[:_SHOWN]]
    return effects(analysis, list(zip(largest["from"], largest["to"], strict=True)), replicates=_REPLICATES)


def effect_rows(found: Effect) -> list[dict[str, Any]]:
    """One for each level of the cause. `bar` has the places of zero, the effect and its bounds, in percent."""
    average = found.average.dropna(subset="effect")
    values = np.column_stack([np.zeros(len(average)), average[["effect", "lower", "upper"]].to_numpy(dtype=float)])
    known = np.nan_to_num(values)
    places = 3 + 94 * (values - known.min(initial=0)) / ((known.max(initial=0) - known.min(initial=0)) or 1)
    shares = found.effects.groupby("cause_level")[["effect", "lower", "upper"]]
    return [
        {
            "level": found.cause.labels[found.cause.levels.index(level)],
            "change": estimate(*numbers[1:]),
            "bar": bar.round(1).tolist(),
            "answers": [estimate(*row) for row in shares.get_group(level).to_numpy()] if found.outcome.levels else [],
        }
        for level, numbers, bar in zip(average["cause_level"], values, places, strict=True)
    ]
