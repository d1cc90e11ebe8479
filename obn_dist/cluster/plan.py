"""Cutting a run into tasks.

With many replicates a task is a block of whole ones. The search on the full data, and the last few
replicates if they are slow, are cut into their stages' parts, which share scores.
"""

from collections import Counter, deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from math import ceil
from typing import Any

import pyarrow as pa

from obn_dist.analysis.pipeline import Work, run_block, run_parts
from obn_dist.analysis.record import Best
from obn_dist.cluster.scheduler import Cluster
from obn_dist.cluster.tasks import Outcome, Shared, SharedScores, Task
from obn_dist.cluster.warmup import Kernels, load_kernels
from obn_dist.streams import FULL_DATA

_TASK_S = 0.2
MOST_TASKS_PER_S = 50
"""On a large cluster tasks grow longer, so that the driver keeps up."""
_LARGEST_BLOCK = 2000
_NOT_WORTH_DIVIDING_S = 0.01
_WORTH_CUTTING_S = 0.5
_FULL_DATA_EFFORT = 10
"""About how many replicates' time the best network takes."""


class Pace:
    """Seconds per unit of work: a guess, until tasks have been timed."""

    def __init__(self, guess: float) -> None:
        self._guess = guess
        self._seconds = 0.0
        self._units = 0

    def record(self, seconds: float, units: int) -> None:
        self._seconds += seconds
        self._units += units

    @property
    def seconds(self) -> float:
        return max(self._seconds / self._units if self._units else self._guess, 1e-6)

    @property
    def settled(self) -> bool:
        """The first few units are slow: no cache is warm yet."""
        return self._seconds > _TASK_S

    def units_per_task(self, left: int, cores: int) -> int:
        """Not many more than have been timed, and fewer towards the end, so that all cores finish together."""
        if left * self.seconds < _NOT_WORTH_DIVIDING_S:
            return left
        wanted = max(_TASK_S, cores / MOST_TASKS_PER_S) / self.seconds
        return max(1, min(int(wanted), 4 * self._units, ceil(left / (2 * cores)), _LARGEST_BLOCK))


@dataclass(eq=False)
class Share:
    """What is left to do for one survey, and what has been spent on it."""

    work: Work
    replicates: deque[range]
    needs_best: bool
    counts: Counter[str] = field(default_factory=Counter)
    tasks: Counter[str] = field(default_factory=Counter)
    """By node."""
    seconds: float = 0.0

    def __post_init__(self) -> None:
        self.shared = Shared(self.work)
        self.guess = self.work.guess_seconds()
        self.pace = Pace(self.guess)
        self.kernels = Kernels.of(self.work)
        self.prepare = partial(load_kernels, self.kernels)
        self.left = sum(map(len, self.replicates))

    def take(self, most: int) -> range:
        span = self.replicates.popleft()
        if span[most:]:
            self.replicates.appendleft(span[most:])
        self.left -= len(span[:most])
        return span[:most]


class _Search:
    """One sample's stages, handed out a few parts at a time."""

    def __init__(self, share: Share, replicate: int, share_scores: bool) -> None:
        self.share = share
        self.replicate = replicate
        self.scores = SharedScores(share.work.key(replicate)) if share_scores else None
        self._stages = share.work.stages(replicate)
        effort = _FULL_DATA_EFFORT if replicate == FULL_DATA else 1
        self._part_guess = effort * share.pace.seconds / sum(stage.parts for stage in self._stages)
        self._begin(0, [])

    def _begin(self, stage: int, previous: list[Any]) -> None:
        while not self._stages[stage].parts:
            stage, previous = stage + 1, []
        self._stage = stage
        self._previous = Shared(previous) if previous else previous
        self._parts = range(self._stages[stage].parts)
        self._outputs: dict[int, Any] = {}
        self._pace = Pace(self._part_guess)

    def seconds_left(self) -> float:
        return len(self._parts) * self._pace.seconds if self._pace.settled else 0.0

    def next_task(self, cores: int) -> Task | None:
        if not self._parts:
            return None
        size = self._pace.units_per_task(len(self._parts), cores)
        parts, self._parts = self._parts[:size], self._parts[size:]
        scores = self.scores if self._stages[self._stage].shares_scores else None
        arguments = self.share.shared, self.replicate, self._stage, parts, self._previous, scores
        return Task(run_parts, arguments, size * self._pace.seconds, (self, parts), self.share.prepare)

    def absorb(self, parts: range, outputs: list[Any], seconds: float) -> Any:
        """The last stage's output, once there is one."""
        self._pace.record(seconds, len(parts))
        self._outputs.update(zip(parts, outputs, strict=True))
        if len(self._outputs) < self._stages[self._stage].parts:
            return None
        if self._stage == len(self._stages) - 1:
            return outputs[0]
        self._begin(self._stage + 1, [self._outputs[part] for part in sorted(self._outputs)])
        return None


class Plan:
    """A `TaskSource` over any number of surveys."""

    def __init__(self, shares: Iterable[Share], cluster: Cluster) -> None:
        self._cluster = cluster
        self._waiting = deque(shares)
        self._searches: list[_Search] = []
        self._seconds_per_guessed = 0.0

    def seconds_left(self) -> float:
        """Only as far as tasks have been timed: a guess is no reason to start Ray."""
        guessed = sum((share.left + _FULL_DATA_EFFORT * share.needs_best) * share.guess for share in self._waiting)
        return guessed * self._seconds_per_guessed + sum(search.seconds_left() for search in self._searches)

    def _cut(self, share: Share, replicate: int, cores: int) -> Task | None:
        self._searches.append(_Search(share, replicate, self._cluster.share_scores))
        return self._searches[-1].next_task(cores)

    def next_task(self) -> Task | None:
        cores = self._cluster.cores
        for search in self._searches:
            if task := search.next_task(cores):
                return task
        while self._waiting and not (self._waiting[0].needs_best or self._waiting[0].left):
            self._waiting.popleft()
        if not self._waiting:
            return None
        share = self._waiting[0]
        if share.needs_best:
            share.needs_best = False
            return self._cut(share, FULL_DATA, cores)
        left = sum(waiting.left for waiting in self._waiting)
        if left < cores and share.pace.seconds > _WORTH_CUTTING_S:
            return self._cut(share, share.take(1).start, cores)
        block = share.take(share.pace.units_per_task(left, cores))
        seconds = len(block) * share.pace.seconds
        return Task(run_block, (share.shared, block), seconds, (share, block), share.prepare)

    def absorb(self, task: Task, outcome: Outcome) -> tuple[Share, Best | pa.RecordBatch | None]:
        """What the task has completed: the best network, consecutive replicates, or neither."""
        owner, span = task.label
        share = owner if isinstance(owner, Share) else owner.share
        value, counts = outcome.value
        share.counts.update(counts)
        share.tasks[outcome.node] += 1
        share.seconds += outcome.seconds
        if owner is share:
            share.pace.record(outcome.seconds, len(span))
            if share.pace.settled:
                self._seconds_per_guessed = share.pace.seconds / share.guess
        elif (value := owner.absorb(span, value, outcome.seconds)) is not None:
            self._end(owner)
        return share, value

    def _end(self, search: _Search) -> None:
        self._searches.remove(search)
        if search.scores:
            self._cluster.forget(search.scores)

    def close(self) -> None:
        for search in list(self._searches):
            self._end(search)
