"""The main job as one call."""

from contextlib import nullcontext
from typing import Any

from obn_dist.api.job import announce, prepare
from obn_dist.api.progress import OnProgress, progress_bar
from obn_dist.api.result import GroupResults, Result, warn_of_fits
from obn_dist.api.run import run
from obn_dist.cluster.connection import connect
from obn_dist.settings import Resources, Settings, parse
from obn_dist.store.places import Location


def learn(
    data: Any,
    out: Location | None = None,
    *,
    workers: int | None = None,
    address: str | None = None,
    overwrite: bool = False,
    progress: bool | OnProgress = True,
    **settings: Any,
) -> Result | GroupResults:
    """Learn a survey's network and the bootstrap probability of each edge.

    `data` is a file, or a pandas, polars or Arrow table. The settings are those of `obn learn`, with
    underscores: `bootstrap=500`, `seed=0`, `columns="A*,C1"`, `missing_codes=[7, 9]` and so on.
    With `out`, work is kept in that folder as it finishes, and the same call continues or extends it.
    With `by`, the result maps each group to its own. `progress` is False for no bar, or a callback.
    """
    resources = parse(Resources, {"workers": workers, "address": address})
    job = prepare(data, parse(Settings, settings))
    announce(job)
    with (
        connect(resources) as cluster,
        progress_bar() if progress is True else nullcontext(progress or None) as on_progress,
    ):
        result = run(job, cluster, out, on_progress, overwrite=overwrite)
    warn_of_fits(result)
    return result
