"""All items and traits ranked by their effect on one outcome: what to treat first."""

from typing import Any

import numpy as np
import pandas as pd

from obn_dist.analysis.record import Analysis
from obn_dist.analysis.replicates import intervals
from obn_dist.arrays import Floats
from obn_dist.command_settings import RANKING_REPLICATES
from obn_dist.errors import InputError, listed
from obn_dist.questions.ensemble import ONE_DEVIATION, Ensemble, doubtful, sampling_notices
from obn_dist.questions.outcomes import Outcome, Response
from obn_dist.survey.items import Trait

WELL_POPULATED = 0.05
"""The least share of the respondents at a level that is compared."""


def rank(analysis: Analysis, outcome: str, replicates: int | None = None) -> pd.DataFrame:
    """How far the outcome's expected level moves when each item is set from its low to its high level.

    A trait is raised by one standard deviation. The largest change, either way, comes first.
    It is NaN where the method cannot identify it. `attrs["notices"]` holds the caveats.
    """
    ensemble = Ensemble(analysis, RANKING_REPLICATES if replicates is None else replicates)
    target, nodes = Outcome.named(ensemble, outcome), (*ensemble.items, *ensemble.fitted.network.traits)
    if not target.item.ordered:
        raise InputError(f"{outcome!r} is unordered, so it is a cause only. Name an ordinal item as the outcome.")
    causes = [cause for cause in range(len(nodes)) if target.without(cause)]
    best = Response(ensemble.best, target)
    known = [cause for cause in causes if best.is_identified(cause)]
    contrasts = {cause: _contrast(ensemble, best, cause) for cause in known}

    def changes(response: Response) -> Floats:
        """Rows of the change, its standard error of sampling, and whether there is a path."""
        found = np.full((3, len(nodes)), np.nan)
        for cause in filter(response.is_identified, known):
            low, high = contrasts[cause]
            estimate = response.contrasts(cause, low, [high])
            found[:, cause] = estimate.values[0, -1], estimate.error, response.depends_on(cause)
        return found[:, causes]

    change, error, _ = changes(best)
    resampled = [changes(Response(member, target)) for member in ensemble.replicates()]
    lower, upper, counts = intervals([found[0] for found in resampled], change.shape)
    routes = [ensemble.route([cause], target.nodes) if cause in contrasts else [] for cause in causes]
    ends = [
        [at if cause in ensemble.continuous else ensemble.items[cause].levels[at] for at in contrasts[cause]]
        if cause in contrasts
        else [None, None]
        for cause in causes
    ]
    table = pd.DataFrame(
        {
            "item": [nodes[cause].name for cause in causes],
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
            "kind": ["trait" if isinstance(nodes[cause], Trait) else "item" for cause in causes],
        }
    ).sort_values(["change", "path_share"], key=abs, ascending=False, ignore_index=True)

    errors = [largest for found in resampled if (largest := np.nanmax(found[1], initial=0))]
    notices = [
        *target.notices(ensemble),
        *sampling_notices(np.nanmax(error, initial=0)),
        *ensemble.interval_notices(0, errors),
    ]
    if len(target.nodes) > 1:
        notices.append("An item that belongs to the total is ranked by its effect on the other items.")
    if unknown := [nodes[cause].name for cause in causes if cause not in known]:
        notices.append(f"No change is given for {listed(unknown, str)}: it depends on an edge that is undirected.")
    table.attrs.update(notices=notices, measure=target.measure, unit=target.unit)
    return table


def _contrast(ensemble: Ensemble, best: Response, cause: int) -> tuple[Any, Any]:
    """The lowest and highest well-populated level; of an unordered variable, those furthest apart in effect."""
    if cause in ensemble.continuous:
        return ONE_DEVIATION
    counts = ensemble.fitted.counts(ensemble.items[cause].name)
    least = min(WELL_POPULATED * counts.sum(), np.sort(counts)[-2])
    levels = np.flatnonzero((counts >= least) & (counts > 0)).tolist()
    if not ensemble.items[cause].ordered:
        changes = best.contrasts(cause, levels[0], levels).values[:, -1]
        levels = [levels[at] for at in np.argsort(changes, kind="stable")]
    return levels[0], levels[-1]
