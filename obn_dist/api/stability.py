"""The case-dropping analysis: learn the network again from ever fewer respondents."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import TYPE_CHECKING, Any

from obn_dist.analysis.pipeline import Work
from obn_dist.analysis.stability import Stability
from obn_dist.api.folders import own_folder, write_figure
from obn_dist.api.job import announce, prepare
from obn_dist.api.progress import Progress, progress_bar
from obn_dist.arrays import Edges
from obn_dist.cluster.connection import connect
from obn_dist.cluster.scheduler import Cluster
from obn_dist.cluster.warmup import Kernels, compile_once
from obn_dist.command_settings import NOT_USED, DroppingSettings
from obn_dist.errors import InputError
from obn_dist.files import csv_text
from obn_dist.learners.protocol import solve
from obn_dist.settings import Resources, Settings, parse
from obn_dist.store import format as files
from obn_dist.store.identity import fingerprint, identity
from obn_dist.store.places import Location, Place, write
from obn_dist.streams import FULL_DATA
from obn_dist.survey.resampling import drop_cases

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MARKER = "stability.json"
_LEAST_ROWS = 10


@dataclass(frozen=True, eq=False, repr=False)
class StabilityResult(Stability):
    def plot(self) -> "Figure":
        """Each statistic's mean correlation, and the central 90% of subsamples, by the share dropped."""
        from obn_dist.report.figure import plot_stability

        return plot_stability(self)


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
    work = job.works[None]
    if (left := round(work.survey.rows_used * (1 - max(dropping.drop)))) < _LEAST_ROWS:
        raise InputError(
            f"Dropping {max(dropping.drop):.0%} of {work.survey.rows_used:,} respondents leaves {left}, and at least "
            f"{_LEAST_ROWS} are needed. Choose smaller shares with --drop."
        )
    announce(job)

    shares = dropping.model_dump(mode="json")
    summary = identity(fingerprint(work.survey, job.settings), job.settings) | shares | {"notices": job.notices}
    with own_folder(out, _MARKER, overwrite) as place:
        stored = files.read_json(place, _MARKER)
        if stored and not overwrite and any(stored.get(name) != summary[name] for name in ("fingerprint", *shares)):
            raise InputError(f"{place} holds another stability analysis. Choose another --out, or add --overwrite.")
        with connect(resources) as cluster, progress_bar("networks") if progress else nullcontext() as on_progress:
            result = _analyse(work, dropping, cluster, on_progress)
        if out is not None:
            _write(place, result, summary)
    return result


def _analyse(
    work: Work, dropping: DroppingSettings, cluster: Cluster, on_progress: Callable[[Progress], None] | None
) -> StabilityResult:
    shares, numbers = sorted(set(dropping.drop)), range(dropping.subsamples)
    cases = [(0.0, FULL_DATA), *product(shares, numbers)]
    warm_up = partial(compile_once, Kernels.of(work))
    warm_up()
    found: dict[tuple[float, int], Edges] = {}
    for position, edges in cluster.map(_learn_case, cases, work, work.guess_seconds(), prepare=warm_up):
        found[cases[position]] = edges
        if on_progress:
            on_progress(Progress(len(found), len(cases), 0))
    networks = {share: [found[share, number] for number in numbers] for share in shares}
    return StabilityResult.of(work.names, found[cases[0]], networks)


def _learn_case(work: Work, case: tuple[float, int]) -> Edges:
    share, number = case
    if number == FULL_DATA:
        return work.solve(FULL_DATA).edges
    sample = drop_cases(work.survey, work.settings.seed, number, share)
    return solve(work.stages(number), work.problem_of(sample, number)).edges


def _write(place: Place, result: StabilityResult, summary: dict[str, Any]) -> None:
    files.write_json(place, _MARKER, summary)
    write(place, "coefficients.csv", csv_text(result.coefficients.rename_axis("statistic").reset_index()))
    write(place, "correlations.csv", csv_text(result.correlations))
    write(place, "edge_stability.csv", csv_text(result.edges))
    write_figure(place, "stability", result.plot())
