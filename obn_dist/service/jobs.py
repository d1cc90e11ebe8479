"""The accepted jobs: who may see them, and their start, end and deletion.

Everything here runs on the server's one event loop, and calls are answered from memory. Acceptance and the end are
on disk before anyone is told. Other changes follow within seconds.
"""

import asyncio
import logging
import sqlite3
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from itertools import islice
from typing import Any, TypeVar

from grpc import StatusCode

from obn_dist.service.attempts import Attempts
from obn_dist.service.options import Limits
from obn_dist.service.queue import Queue
from obn_dist.service.status import JobStatus, ServiceError, State
from obn_dist.service.store import Record, Store
from obn_dist.service.supervisor import Supervisor
from obn_dist.service.users import User

logger = logging.getLogger(__name__)

HEARTBEAT_S = 10
UPKEEP_S = 2
_DAY_S = 86_400

Value = TypeVar("Value")


@dataclass
class _Activity:
    """What only an unfinished job has."""

    attempts: Attempts
    work: "asyncio.Task[tuple[State, str]]"
    life: "asyncio.Task[None]" = field(init=False)


class Jobs:
    def __init__(self, store: Store, supervisor: Supervisor, limits: Limits) -> None:
        self.store = store
        self._supervisor = supervisor
        self._limits = limits
        self._queue = Queue(limits.parallel_jobs)
        self._records: dict[str, Record] = {}
        self._by_request: dict[tuple[str, str], Record] = {}
        self._active: dict[str, _Activity] = {}
        self._unsaved: set[str] = set()
        self._background: set[asyncio.Task[Any]] = set()
        self._writing = asyncio.Lock()
        self._last_number = 0
        self._closing = False
        self._disk_refuses = False
        for record in store.recover():
            self._enter(record)

    @property
    def unfinished(self) -> int:
        return len(self._active)

    def records(self) -> list[Record]:
        """Safe to call from another thread."""
        return list(self._records.values())

    def record(self, user: User, job_id: str) -> Record:
        """Every call on a job comes through here. Another user's job cannot be told from none."""
        record = self._records.get(job_id)
        if record is None or not user.may_see(record.status.user):
            raise ServiceError(
                StatusCode.NOT_FOUND, f"There is no job {job_id[:64]!r}. 'obn jobs list' shows the jobs."
            )
        return record

    def status(self, record: Record) -> JobStatus:
        activity = self._active.get(record.status.id)
        return activity.attempts.status() if activity else record.status

    def requested(self, user: str, request_id: str) -> Record | None:
        """A job that can never give a result has no more claim to its request id."""
        record = self._by_request.get((user, request_id))
        return record if record and (record.has_upload or record.status.state is State.SUCCEEDED) else None

    def page(self, user: User, size: int, before: int | None, wanted: Callable[[JobStatus], bool]) -> list[Record]:
        older = (record for record in reversed(self._records.values()) if before is None or record.number < before)
        return list(islice((r for r in older if user.may_see(r.status.user) and wanted(r.status)), size))

    async def accept(self, record: Record, user: User) -> Record:
        """Take over a checked upload. If its request id was accepted meanwhile, that job is returned."""
        async with self._writing:
            if earlier := self.requested(user.name, record.status.request_id):
                return earlier
            record.number = self._last_number + 1
            record.note(f"Submitted by {user}.")
            await asyncio.to_thread(self.store.save, record)
            self._enter(record)
        logger.info("Job %s accepted from %s, size %.2g.", record.status.id, user, record.size)
        return record

    async def reopen(self, record: Record, user: User, bootstrap: int, time_limit_s: float | None) -> None:
        """Queue a job that has ended, for this many resamples."""
        async with self._writing:
            if self.record(user, record.status.id).status.has_ended:
                reopened = record.reopened(bootstrap)
                reopened.time_limit_s = time_limit_s
                reopened.note(f"Continued by {user}, to {bootstrap:,} resamples.")
                await asyncio.to_thread(self.store.save, reopened)
                vars(record).update(vars(reopened))
                self._begin(record)
                logger.info("Job %s continued by %s, size %.2g.", record.status.id, user, record.size)

    async def watch(self, record: Record) -> AsyncIterator[JobStatus]:
        attempts = None
        while activity := self._active.get(record.status.id):
            attempts, changed = activity.attempts, activity.attempts.changed
            yield replace(attempts.status(), edges=attempts.edges)
            with suppress(TimeoutError):
                await asyncio.wait_for(changed.wait(), HEARTBEAT_S)
        yield replace(record.status, edges=attempts.edges if attempts else ())

    async def cancel(self, record: Record, user: User) -> None:
        if activity := self._active.get(record.status.id):
            if not activity.work.cancelling():
                record.note(f"Cancelled by {user}.")
                logger.info("Job %s is being cancelled by %s.", record.status.id, user)
                activity.work.cancel()
            await asyncio.shield(activity.life)
        if self._closing and not record.status.has_ended:
            raise ServiceError(StatusCode.UNAVAILABLE, "The server is stopping. Try again once it is back.")

    async def delete(self, record: Record, user: User) -> None:
        while True:
            if record.status.id in self._active:
                record.finished_bootstrap = None
                await self.cancel(record, user)
            async with self._writing:
                if self.record(user, record.status.id).status.has_ended:
                    return await self._remove(record, f"by {user}")

    def detach(self, work: Coroutine[Any, Any, Value]) -> "asyncio.Future[Value]":
        """Let work finish even if the call that awaits it is broken off."""
        task = asyncio.create_task(work)
        self._background.add(task)
        task.add_done_callback(self._background.discard)
        return asyncio.shield(task)

    def suspend(self) -> None:
        """Let go of the unfinished jobs without ending them: the next start continues them."""
        self._closing = True
        for job_id, activity in self._active.items():
            self._unsaved.add(job_id)
            activity.work.cancel()

    async def keep_up(self) -> None:
        """Run until cancelled."""
        while True:
            await asyncio.sleep(UPKEEP_S)
            await self.detach(self._expire())
            await self.detach(self.save_changes())

    async def save_changes(self) -> None:
        for job_id in list(self._unsaved):
            async with self._writing:
                await self._save(job_id, self._records.get(job_id))

    async def _expire(self) -> None:
        if not (days := self._limits.keep_days):
            return
        now = datetime.now(UTC)

        def is_old(record: Record) -> bool:
            return record.status.ended is not None and (now - record.status.ended).total_seconds() > days * _DAY_S

        for record in filter(is_old, self.records()):
            async with self._writing:
                if record.status.id in self._records and is_old(record):
                    with suppress(OSError):
                        await self._remove(record, f"after {days:g} days")

    async def _remove(self, record: Record, why: str) -> None:
        status = record.status
        await asyncio.to_thread(self.store.folder(status.id).remove)
        del self._records[status.id]
        if self._by_request.get((status.user, status.request_id)) is record:
            del self._by_request[status.user, status.request_id]
        await self._save(status.id, None)
        logger.info("Job %s deleted %s.", status.id, why)

    def _enter(self, record: Record) -> None:
        status = record.status
        self._last_number = record.number
        self._records[status.id] = record
        if status.request_id:
            self._by_request[status.user, status.request_id] = record
        if not status.has_ended:
            self._begin(record)

    def _begin(self, record: Record) -> None:
        job_id = record.status.id
        save_soon = partial(self._unsaved.add, job_id)
        attempts = Attempts(record, self.store.folder(job_id), self._queue, self._supervisor, self._limits, save_soon)
        activity = self._active[job_id] = _Activity(attempts, asyncio.create_task(attempts.until_the_end()))
        activity.life = asyncio.create_task(self._live(record, activity))

    async def _live(self, record: Record, activity: _Activity) -> None:
        job_id = record.status.id
        try:
            state, error = await activity.work
        except asyncio.CancelledError:
            state, error = State.CANCELLED, ""
        if self._closing:
            return
        async with self._writing:
            if state is State.CANCELLED and record.finished_bootstrap is not None:
                # Cancelling an extension must not cost the result that was being extended.
                changed = record.reopened(record.finished_bootstrap)
                changed.note(f"Going back to {record.finished_bootstrap:,} resamples.")
            else:
                changed = record.ended(state, error)
            await self._save(job_id, changed)
            vars(record).update(vars(changed))
            del self._active[job_id]
            if record.status.has_ended:
                logger.info("Job %s %s.", job_id, state)
            else:
                self._begin(record)
        activity.attempts.announce()

    async def _save(self, job_id: str, record: Record | None) -> None:
        """Call it under the lock. If the disk refuses, the server goes on from memory and keeps trying."""
        self._unsaved.discard(job_id)
        try:
            await asyncio.to_thread(partial(self.store.save, record) if record else partial(self.store.forget, job_id))
            self._disk_refuses = False
        except (sqlite3.Error, OSError) as error:
            self._unsaved.add(job_id)
            if not self._disk_refuses:
                logger.error("Cannot write the job state (%s). Trying again until it works.", error)
            self._disk_refuses = True
