"""All items ranked by their effect on one outcome: what to treat first."""

import numpy as np
import pandas as pd

from obn_dist.analysis.record import Analysis
from obn_dist.analysis.replicates import intervals
from obn_dist.arrays import Floats
from obn_dist.command_settings import RANKING_REPLICATES
from obn_dist.errors import InputError
from obn_dist.model.inference import Interventions
from obn_dist.questions.ensemble import Ensemble, doubtful, sampling_notices

WELL_POPULATED = 0.05
"""The least share of the respondents at a level that is compared."""


def rank(analysis: Analysis, outcome: str, replicates: int | None = None) -> pd.DataFrame:
    """How far the outcome's expected level moves when each item is set from its low to its high level.

    The largest change, either way, comes first. It is NaN where the method cannot identify it.
    `attrs["notices"]` holds the caveats.
    """
    ensemble = Ensemble(analysis, RANKING_REPLICATES if replicates is None else replicates)
    target, items = ensemble.fitted.position(outcome), ensemble.items
    if not items[target].ordered:
        raise InputError(f"{outcome!r} is unordered, so it is a cause only. Name an ordinal item as the outcome.")
    causes = [cause for cause in range(len(items)) if cause != target]
    known = [cause for cause in causes if not ensemble.best.deciding_edge([cause], [target])]
    best = Interventions(ensemble.best, target)
    contrasts = {cause: _contrast(ensemble, best, cause) for cause in known}

    def changes(interventions: Interventions, asked: list[int]) -> Floats:
        """Rows of the change, its standard error of sampling, and whether there is a path."""
        found = np.full((3, len(items)), np.nan)
        for cause in asked:
            low, high = contrasts[cause]
            estimate = interventions.contrasts(cause, low, [high])
            found[:, cause] = estimate.values[0, -1], estimate.error, cause in interventions.ancestors
        return found[:, causes]

    change, error, _ = changes(best, known)
    resampled = [
        changes(Interventions(member, target), [at for at in known if not member.deciding_edge([at], [target])])
        for member in ensemble.replicates()
    ]
    lower, upper, counts = intervals([found[0] for found in resampled], change.shape)
    routes = [ensemble.route([cause], target) if cause in contrasts else [] for cause in causes]
    ends = [
        [items[cause].levels[at] for at in contrasts[cause]] if cause in contrasts else [None, None] for cause in causes
    ]
    table = pd.DataFrame(
        {
            "item": [items[cause].name for cause in causes],
            "low": pd.Series([low for low, _ in ends], dtype=object),
            "high": pd.Series([high for _, high in ends], dtype=object),
            "change": change,
            "lower": lower,
            "upper": upper,
            "path_share": pd.DataFrame([found[2] for found in resampled], columns=causes, dtype=float).mean().array,
            "replicates": counts,
            "edges": [len(route) for route in routes],
            "doubtful_edges": [len(doubtful(route)) for route in routes],
            "sampling_error": error,
        }
    ).sort_values(["change", "path_share"], key=abs, ascending=False, ignore_index=True)

    errors = [largest for found in resampled if (largest := np.nanmax(found[1], initial=0))]
    notices = [*sampling_notices(np.nanmax(error, initial=0)), *ensemble.interval_notices(0, errors)]
    if unknown := len(causes) - len(known):
        notices.append(
            f"No change is given for {unknown} items: it depends on an edge that the method left undirected."
        )
    table.attrs["notices"] = notices
    return table


def _contrast(ensemble: Ensemble, best: Interventions, cause: int) -> tuple[int, int]:
    """The lowest and highest well-populated level; of an unordered variable, those furthest apart in effect."""
    counts = ensemble.fitted.counts(ensemble.items[cause].name)
    least = min(WELL_POPULATED * counts.sum(), np.sort(counts)[-2])
    levels = np.flatnonzero((counts >= least) & (counts > 0)).tolist()
    if not ensemble.items[cause].ordered:
        changes = best.contrasts(cause, levels[0], levels).values[:, -1]
        levels = [levels[at] for at in np.argsort(changes, kind="stable")]
    return levels[0], levels[-1]
