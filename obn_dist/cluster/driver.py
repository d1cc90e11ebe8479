"""Driving a run: hand out its tasks, and merge and keep their results as they arrive."""

import threading
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing

import pandas as pd

from obn_dist.analysis.pipeline import weigh
from obn_dist.analysis.record import Best
from obn_dist.cluster.plan import Plan, Share
from obn_dist.cluster.scheduler import Cluster
from obn_dist.cluster.tasks import Task, TaskList
from obn_dist.cluster.warmup import compile_once
from obn_dist.store.checkpoint import Checkpoint

_SECONDS_PER_ROW_AND_EDGE = 2.5e-6
_LONGEST_WEIGHING_S = 20
"""Beyond this, the survey is thinned."""
_SHORTEST_PART_S = 0.2


def search(
    checkpoints: dict[Share, Checkpoint],
    cluster: Cluster,
    on_step: Callable[[], None],
    cancel: threading.Event | None,
) -> None:
    """Fill in what the checkpoints lack. However this ends, what has arrived is kept."""
    for share in checkpoints:
        compile_once(share.kernels)
    plan = Plan(checkpoints, cluster)
    with closing(plan), closing(cluster.run(plan, cancel)) as steps:
        try:
            for step in steps:
                if step:
                    share, completed = plan.absorb(*step)
                    if isinstance(completed, Best):
                        checkpoints[share].keep_best(completed)
                    elif completed is not None:
                        checkpoints[share].add(completed)
                for checkpoint in checkpoints.values():
                    checkpoint.save_if_due()
                on_step()
        finally:
            for checkpoint in checkpoints.values():
                checkpoint.save()


def weigh_all(
    edges: dict[Share, pd.DataFrame], cluster: Cluster, cancel: threading.Event | None
) -> dict[Share, pd.DataFrame]:
    """The evidence for each survey's verdicts."""
    tasks = []
    for share, table in edges.items():
        weighed = int(table["in_network"].sum()) * share.work.survey.rows_used
        seconds = min(_SECONDS_PER_ROW_AND_EDGE * weighed, _LONGEST_WEIGHING_S)
        parts = min(max(int(seconds / _SHORTEST_PART_S), 1), cluster.cores)
        for part in range(parts):
            arguments = share.shared, table, slice(part, None, parts)
            tasks.append(Task(weigh, arguments, seconds / parts, share, share.prepare))

    found = defaultdict(list)
    with closing(cluster.run(TaskList(tasks), cancel)) as steps:
        for task, outcome in filter(None, steps):
            found[task.label].append(outcome.value)
    return {share: pd.concat(found[share]).sort_values(["from", "to"], ignore_index=True) for share in edges}
