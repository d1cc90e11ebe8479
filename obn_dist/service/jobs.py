"""The life of an accepted job: waiting, running, ending, deletion.

Everything here runs on the server's one event loop. Calls are answered from memory, and the store is
written at acceptance and at the end.
"""

import asyncio
import logging
import math
import sqlite3
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from itertools import islice
from typing import Any, TypeVar

from grpc import StatusCode

from obn_dist.service.options import Limits
from obn_dist.service.status import JobStatus, RunningEdge, ServiceError, State
from obn_dist.service.store import Record, Store
from obn_dist.service.supervisor import Reply, Supervisor

logger = logging.getLogger(__name__)

DISK_FULL = "The server's disk is full. Delete finished jobs or free some space, then submit the job again."
HEARTBEAT_S = 10
STORE_RETRY_S = 2
MOST_CRASHES = 3
"""Without progress in between. A job that brings the runner down must not do so for ever."""

Value = TypeVar("Value")


@dataclass
class _Activity:
    """What only an unfinished job has."""

    work: "asyncio.Task[tuple[State, str]]" = field(init=False)
    life: "asyncio.Task[None]" = field(init=False)
    changed: asyncio.Event = field(default_factory=asyncio.Event)
    edges: tuple[RunningEdge, ...] = ()

    def announce(self) -> None:
        self.changed.set()
        self.changed = asyncio.Event()


class Jobs:
    def __init__(self, store: Store, supervisor: Supervisor, limits: Limits) -> None:
        self.store = store
        self._supervisor = supervisor
        # One lane for each tenfold range of size: no job waits for a much larger one, and none starves.
        self._lanes: dict[int, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(limits.parallel_jobs))
        self._records: dict[str, Record] = {}
        self._by_request: dict[str, Record] = {}
        self._active: dict[str, _Activity] = {}
        self._background: set[asyncio.Task[Any]] = set()
        self._writing = asyncio.Lock()
        self._last_number = 0
        self._closing = False
        for record in store.recover():
            self._enter(record)

    @property
    def unfinished(self) -> int:
        return len(self._active)

    def statuses(self) -> list[JobStatus]:
        """Safe to call from another thread."""
        return [record.status for record in list(self._records.values())]

    def status(self, job_id: str) -> JobStatus:
        return self._record(job_id).status

    def requested(self, request_id: str) -> JobStatus | None:
        record = self._by_request.get(request_id)
        return record.status if record else None

    def page(self, size: int, before: int | None) -> list[Record]:
        newest_first = reversed(self._records.values())
        return list(islice((r for r in newest_first if before is None or r.number < before), size))

    async def accept(self, status: JobStatus, size: float) -> JobStatus:
        """Take over a checked upload. If its request id was accepted meanwhile, that job is returned."""
        async with self._writing:
            if earlier := self.requested(status.request_id):
                return earlier
            record = Record(self._last_number + 1, size, status)
            await asyncio.to_thread(self.store.save, record)
            self._enter(record)
        logger.info("Job %s accepted, size %.2g.", status.id, size)
        return status

    async def watch(self, job_id: str) -> AsyncIterator[JobStatus]:
        record, activity = self._record(job_id), self._active.get(job_id)
        while activity and not record.status.has_ended:
            changed = activity.changed
            yield replace(record.status, edges=activity.edges)
            with suppress(TimeoutError):
                await asyncio.wait_for(changed.wait(), HEARTBEAT_S)
        yield replace(record.status, edges=activity.edges if activity else ())

    async def cancel(self, job_id: str) -> JobStatus:
        record = self._record(job_id)
        if activity := self._active.get(job_id):
            if not activity.work.cancelling():
                activity.work.cancel()
            await asyncio.shield(activity.life)
        if not record.status.has_ended:
            raise ServiceError(StatusCode.UNAVAILABLE, "The server is stopping. Try again once it is back.")
        return record.status

    async def delete(self, job_id: str) -> None:
        await self.cancel(job_id)
        async with self._writing:
            record = self._record(job_id)
            await asyncio.to_thread(self.store.folder(job_id).remove)
            del self._records[job_id]
            self._by_request.pop(record.status.request_id, None)
        await self._write(partial(self.store.forget, job_id))
        logger.info("Job %s deleted.", job_id)

    def detach(self, work: Coroutine[Any, Any, Value]) -> "asyncio.Future[Value]":
        """Let work finish even if the call that awaits it is broken off."""
        task = asyncio.create_task(work)
        self._background.add(task)
        task.add_done_callback(self._background.discard)
        return asyncio.shield(task)

    def suspend(self) -> None:
        """Let go of the unfinished jobs without ending them: the next start continues them."""
        self._closing = True
        for activity in self._active.values():
            activity.work.cancel()

    def _record(self, job_id: str) -> Record:
        if job_id not in self._records:
            raise ServiceError(
                StatusCode.NOT_FOUND, f"There is no job {job_id[:64]!r}. 'obn jobs list' shows the jobs."
            )
        return self._records[job_id]

    def _enter(self, record: Record) -> None:
        self._last_number = record.number
        self._records[record.status.id] = record
        if record.status.request_id:
            self._by_request[record.status.request_id] = record
        if not record.status.has_ended:
            activity = self._active[record.status.id] = _Activity()
            activity.work = asyncio.create_task(self._work(record, activity))
            activity.life = asyncio.create_task(self._live(record, activity))

    async def _work(self, record: Record, activity: _Activity) -> tuple[State, str]:
        crashes = 0

        def on_progress(answer: Reply) -> None:
            nonlocal crashes
            if answer["done"] > record.status.done:
                crashes = 0
            record.status = replace(record.status, done=answer["done"], total=answer["total"])
            activity.edges = tuple(RunningEdge(*edge) for edge in answer["edges"])
            activity.announce()

        folder = self.store.folder(record.status.id)
        async with self._lanes[int(math.log10(record.size))]:
            await self._supervisor.ready.wait()
            record.status = replace(record.status, state=State.RUNNING)
            activity.announce()
            while crashes < MOST_CRASHES:
                answer = await self._supervisor.ask("run", folder, record.status.file_name, on_progress)
                if answer["event"] == "done":
                    return State.SUCCEEDED, ""
                if answer["event"] == "disk full":
                    return State.FAILED, DISK_FULL
                if answer["event"] == "refused":
                    return State.FAILED, answer["message"]
                crashes += answer["event"] == "crashed"
        return State.FAILED, (
            f"The job crashed {MOST_CRASHES} times in a row. {answer['message']} "
            "The server's log has the details; too little memory is a common cause."
        )

    async def _live(self, record: Record, activity: _Activity) -> None:
        try:
            state, error = await activity.work
        except asyncio.CancelledError:
            state, error = State.CANCELLED, ""
        if self._closing:
            return
        ended = replace(record.status, state=state, error=error, ended=datetime.now(UTC))
        await self._write(partial(self._record_end, replace(record, status=ended)))
        record.status = ended
        del self._active[ended.id]
        activity.announce()
        logger.info("Job %s %s.%s", ended.id, state, f" {error}" if error == DISK_FULL else "")

    def _record_end(self, record: Record) -> None:
        folder = self.store.folder(record.status.id)
        if not folder.path.exists():
            return
        if record.status.state is not State.SUCCEEDED:
            # On a full disk this makes room for the row.
            folder.tidy(record.status.state)
        self.store.save(record)
        folder.tidy(record.status.state)

    async def _write(self, change: Callable[[], None], is_retry: bool = False) -> None:
        """If the disk refuses, the server goes on from memory and keeps trying."""
        try:
            if is_retry:
                await asyncio.sleep(STORE_RETRY_S)
            async with self._writing:
                await asyncio.to_thread(change)
        except (sqlite3.Error, OSError) as error:
            if not is_retry:
                logger.error("Cannot write the job state (%s). Trying again until it works.", error)
            self.detach(self._write(change, is_retry=True))
