"""The case-dropping analysis: learn the network again from ever fewer respondents."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from obn_dist.analysis.pipeline import Pipeline
from obn_dist.analysis.replicates import decode
from obn_dist.analysis.schemes import CaseDropping
from obn_dist.analysis.stability import Stability
from obn_dist.api.job import announce, prepare
from obn_dist.api.progress import OnProgress, Reporter, progress_bar
from obn_dist.cluster.connection import connect
from obn_dist.cluster.driver import run_after_traits
from obn_dist.cluster.scheduler import Cluster
from obn_dist.command_settings import NOT_USED, DroppingSettings
from obn_dist.errors import InputError
from obn_dist.files import csv_text
from obn_dist.settings import Resources, Settings, parse
from obn_dist.store import format as files
from obn_dist.store.checkpoint import BestCheckpoint, Checkpoint
from obn_dist.store.identity import fingerprint, identity
from obn_dist.store.ownership import Claim, clear_checkpoints
from obn_dist.store.places import Location, Storage, write

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LEAST_ROWS = 10


@dataclass(frozen=True, eq=False, repr=False)
class StabilityResult(Stability):
    def plot(self) -> "Figure":
        """Each statistic's mean correlation, and the central 90% of subsamples, by the share dropped."""
        from obn_dist.report.charts import stability_chart

        return stability_chart(self)


def stability(
    data: Any,
    out: Location | None = None,
    *,
    drop: str | float | Sequence[float] | None = None,
    subsamples: int | None = None,
    workers: int | None = None,
    address: str | None = None,
    overwrite: bool = False,
    progress: bool = True,
    **settings: Any,
) -> StabilityResult:
    """Compare the best network with those of `subsamples` subsamples for each share in `drop`.

    The settings are those of `learn`. With `out`, the tables and the figure are written to that folder.
    """
    resources = parse(Resources, {"workers": workers, "address": address})
    dropping = parse(DroppingSettings, {"drop": drop, "subsamples": subsamples})
    for name in NOT_USED:
        if settings.get(name) is not None:
            raise InputError(f"A stability analysis draws subsamples of one survey. Leave out {name}.")
    job = prepare(data, parse(Settings, settings | {"bootstrap": len(dropping.drop) * dropping.subsamples}))
    pipeline = job.pipelines[None]
    if (left := round(pipeline.survey.rows_used * (1 - max(dropping.drop)))) < _LEAST_ROWS:
        raise InputError(
            f"Dropping {max(dropping.drop):.0%} of {pipeline.survey.rows_used:,} respondents leaves {left}, and "
            f"at least {_LEAST_ROWS} are needed. Choose smaller shares with --drop."
        )
    announce(job)

    shares = dropping.model_dump(mode="json")
    summary = identity(fingerprint(pipeline.survey, job.settings), job.settings) | shares | {"notices": job.notices}
    claim = Claim("stability.json", summary, dict.fromkeys(("fingerprint", *shares), "another stability analysis"))
    with claim.holding(out, overwrite) as place:
        with connect(resources) as cluster, progress_bar("networks") if progress else nullcontext() as on_progress:
            result = _analyse(pipeline, dropping, place / files.PARTIAL, cluster, on_progress)
        if out is not None:
            _write(place, result)
        clear_checkpoints(place)
    return result


def _analyse(
    pipeline: Pipeline, dropping: DroppingSettings, place: Storage, cluster: Cluster, on_progress: OnProgress | None
) -> StabilityResult:
    best = BestCheckpoint(place / "full", pipeline.names)
    kept = {share: Checkpoint(place / str(share), dropping.subsamples) for share in sorted(set(dropping.drop))}
    reporter = Reporter(on_progress, kept.values(), "subsamples")
    run_after_traits(
        {pipeline: best},
        lambda _, ready: {CaseDropping(ready, share): own for share, own in kept.items()},
        cluster,
        reporter.tell_if_due,
    )
    reporter.tell()
    graphs = {share: [one.graph for one in decode(own.batches(), pipeline.names)] for share, own in kept.items()}
    return StabilityResult.of(best.value.graph, graphs)


def _write(place: Storage, result: StabilityResult) -> None:
    from obn_dist.report.canvas import write_figure

    write(place, "coefficients.csv", csv_text(result.coefficients.rename_axis("statistic").reset_index()))
    write(place, "correlations.csv", csv_text(result.correlations))
    write(place, "edge_stability.csv", csv_text(result.edges))
    write_figure(place, "stability", result.plot())
