"""From a checked job to its result, continuing whatever the result folder already holds."""

import logging
import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import pandas as pd

from obn_dist.analysis.differences import differences
from obn_dist.analysis.verdicts import add_verdicts
from obn_dist.api.job import Group, Job, prepare
from obn_dist.api.progress import OnProgress, Progress, Reporter
from obn_dist.api.result import GroupResults, Result, read_result
from obn_dist.api.summary import overview_summary, survey_summary
from obn_dist.cluster.driver import search, weigh_all
from obn_dist.cluster.plan import Share
from obn_dist.cluster.scheduler import Cancelled, Cluster
from obn_dist.errors import InputError
from obn_dist.files import terminal_text
from obn_dist.model.network import FittedNetwork
from obn_dist.store import format as files
from obn_dist.store.checkpoint import Checkpoint
from obn_dist.store.ownership import claimed, mark, unmark
from obn_dist.store.places import Location, Memory, Place, place_of
from obn_dist.store.storage import group_places, write_analysis, write_overview

__all__ = ["Cancelled", "Job", "Progress", "prepare", "run"]

_log = logging.getLogger("obn_dist")


@dataclass(eq=False)
class _Part:
    """One group's part of a run."""

    group: Group
    place: Place
    checkpoint: Checkpoint
    share: Share

    def edges(self) -> pd.DataFrame:
        assert self.checkpoint.best
        return self.checkpoint.tally.table(self.checkpoint.best.network)


def _open_part(job: Job, group: Group, place: Place, overwrite: bool) -> _Part:
    if group is not None:
        mark(place, job.identities[group], overwrite)
    work = job.works[group]
    checkpoint = Checkpoint(place, work.names, job.settings.bootstrap)
    share = Share(work, deque(checkpoint.missing()), needs_best=checkpoint.best is None)
    return _Part(group, place, checkpoint, share)


def _finished(place: Place, job: Job, report: bool) -> Result | GroupResults | None:
    """The folder's result, if it is all that was asked for."""
    summary = files.read_json(place, files.SUMMARY)
    if not summary or summary["settings"]["bootstrap"] != job.settings.bootstrap:
        return None
    shown = [files.DIFFERENCES_CSV] if "groups" in summary else [files.MATRIX, files.EDGES_CSV]
    if {*shown, *([files.REPORT] if report else [])} <= set(place.names()):
        with suppress(InputError):  # A damaged result is made again.
            return read_result(place)
    return None


def _result(job: Job, part: _Part, edges: pd.DataFrame, evidence: pd.DataFrame, timings: dict[str, float]) -> Result:
    best, items = part.checkpoint.best, job.surveys[part.group].items
    assert best
    return Result(
        items,
        job.settings,
        survey_summary(job, part.group, best, part.share, part.checkpoint.resumed, timings),
        edges=add_verdicts(edges, evidence, items, job.settings),
        best=best.network,
        score=best.score,
        trace=best.trace,
        replicates=part.checkpoint.merge(),
        fitted=FittedNetwork.from_table(best.fitted, items, job.settings.link),
        evidence=evidence,
    )


def _compute(
    job: Job, parts: list[_Part], cluster: Cluster, on_progress: OnProgress | None, cancel: threading.Event | None
) -> tuple[dict[Share, pd.DataFrame], dict[Share, pd.DataFrame], dict[str, float]]:
    """Each part's edges and evidence, and the timings."""
    if resumed := sum(part.checkpoint.resumed for part in parts):
        _log.info("Continuing from %s finished replicates.", f"{resumed:,}")
    reporter = Reporter(on_progress, {part.group: part.checkpoint.tally for part in parts}, job.settings.bootstrap)
    start = time.perf_counter()
    search({part.share: part.checkpoint for part in parts}, cluster, reporter.tell_if_due, cancel)
    reporter.tell()
    searched = time.perf_counter()
    edges = {part.share: part.edges() for part in parts}
    evidence = weigh_all(edges, cluster, cancel)
    timings = {"read_s": job.read_s, "search_s": searched - start, "verdicts_s": time.perf_counter() - searched}
    return edges, evidence, timings


def run(
    job: Job,
    cluster: Cluster,
    out: Location | Place | None = None,
    on_progress: OnProgress | None = None,
    cancel: threading.Event | None = None,
    overwrite: bool = False,
    report: bool = True,
) -> Result | GroupResults:
    """`overwrite` replaces only what would otherwise be refused: the same analysis is always continued.

    Raises Cancelled soon after `cancel` is set. Several threads may run jobs on one cluster.
    """
    place: Place = Memory() if out is None else place_of(out)
    report = report and out is not None
    places: dict[Any, Place] = {None: place} if None in job.works else group_places(place, map(str, job.works))

    with claimed(place, job.identity, overwrite):
        if finished := _finished(place, job, report):
            _log.info("%s already holds this result.", terminal_text(str(place)))
            if on_progress:
                total = job.settings.bootstrap * len(places)
                on_progress(Progress(total, total, total))
            return finished

        parts = [_open_part(job, group, own, overwrite) for group, own in places.items()]
        edges, evidence, timings = _compute(job, parts, cluster, on_progress, cancel)
        results: dict[Any, Result] = {}
        for part in parts:
            if cancel and cancel.is_set():
                raise Cancelled
            if part.group is not None:
                place.remove(files.SUMMARY)
            result = results[part.group] = _result(job, part, edges[part.share], evidence[part.share], timings)
            write_analysis(part.place, result, result.page() if report else None)
            if part.group is None:
                return result
            unmark(part.place)

        table = differences({group: result.edges for group, result in results.items()})
        groups = GroupResults(results, table, overview_summary(job, timings))
        write_overview(place, groups.summary, table, groups.page() if report else None)
        return groups
