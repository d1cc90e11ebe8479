"""Feeding tasks to the cores: a bounded number at a time, fairly among runs, in process or on Ray."""

import threading
from collections.abc import Callable, Collection, Generator, Iterable, Iterator
from concurrent.futures import Future, wait
from contextlib import closing, suppress
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Any

from obn_dist.cluster.launcher import Launcher
from obn_dist.cluster.slots import Lane
from obn_dist.cluster.tasks import Cancelled, Outcome, SharedScores, Task, TaskList, TaskSource
from obn_dist.cluster.thread_pool import ThreadPool

if TYPE_CHECKING:
    from obn_dist.cluster.ray_pool import RayPool

    Pool = ThreadPool | RayPool

__all__ = ["Cancelled", "Cluster"]

RAY_START_S = 12.0
"""Starting Ray and loading the kernels in its workers takes about this much CPU time, taken from the run."""
_TICK_S = 0.1
_GRACE_S = 0.7
"""A killed worker takes seconds to replace, so a task that is about to end is left to."""


class Cluster:
    """Each run drives its own tasks from its own thread."""

    def __init__(self, launcher: Launcher, local_cores: int, share_scores: bool) -> None:
        self.share_scores = share_scores
        self._launcher = launcher
        self._local_cores = local_cores
        self._threads = ThreadPool(local_cores)

    @property
    def cores(self) -> int:
        ray = self._launcher.pool
        return ray.cores if ray else self._local_cores

    def _pool_for(self, task: Task, source: TaskSource, own: Collection[Future[Outcome]]) -> "Pool | None":
        if ray := self._launcher.pool:
            # The operating system shares the cores, so a small job need not wait for another's long tasks.
            starved = not task.long and len(own) <= self._threads.capacity and ray.blocks(own)
            return self._threads if starved else ray
        if max(task.seconds, (task.seconds + source.seconds_left()) / self._threads.capacity) > RAY_START_S:
            if task.long:
                self._launcher.start()
                return None
            if self._local_cores > 1:
                self._launcher.start()
        return self._threads

    def run(
        self, source: TaskSource, cancel: threading.Event | None = None
    ) -> Generator[tuple[Task, Outcome] | None, None, None]:
        """Each task as it finishes, and None several times a second while none does.

        Closing the generator stops the tasks that are still running.
        """
        events: SimpleQueue[Future[Outcome] | None] = SimpleQueue()
        lane = Lane(wake=lambda: events.put(None))
        running: dict[Future[Outcome], Task] = {}
        task: Task | None = None
        pool: Pool | None = None

        def watch(future: Future[Outcome], pool: "Pool") -> None:
            future.add_done_callback(lambda _: pool.slots.give_back(lane))
            future.add_done_callback(events.put)

        try:
            while (task := task or source.next_task()) or running:
                if cancel and cancel.is_set():
                    raise Cancelled
                before, pool = pool, self._pool_for(task, source, running) if task else None
                if before and before is not pool:
                    before.slots.step_aside(lane)
                if task and pool and pool.slots.take(lane, pool.capacity):
                    try:
                        future = pool.submit(task)
                    except BaseException:
                        pool.slots.give_back(lane)
                        raise
                    running[future], task = task, None
                    watch(future, pool)
                    if events.empty():
                        continue
                finished = None
                with suppress(Empty):
                    finished = events.get(timeout=_TICK_S)
                yield (running.pop(finished), finished.result()) if finished else None
        finally:
            if pool:
                pool.slots.step_aside(lane)
            for future in wait(running, timeout=_GRACE_S).not_done:
                with suppress(Exception):  # What ended the run matters more, and may be that Ray is gone.
                    if ray := self._launcher.pool:
                        ray.kill(future)

    def map(
        self, call: Callable[..., Any], each: Iterable[Any], seconds: float = 0.5, cancel: threading.Event | None = None
    ) -> Iterator[tuple[int, Any]]:
        """(position, call(one)) as they finish. One call takes about `seconds`."""
        tasks = [Task(call, (one,), seconds, at) for at, one in enumerate(each)]
        with closing(self.run(TaskList(tasks), cancel)) as finished:
            for task, outcome in filter(None, finished):
                yield task.label, outcome.value

    def forget(self, scores: SharedScores) -> None:
        self._threads.forget(scores)
        if ray := self._launcher.pool:
            ray.forget(scores)
