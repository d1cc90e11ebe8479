"""Taking an unfinished job through the queue and the runner, again and again until it succeeds or must fail."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from obn_dist.service.options import Limits
from obn_dist.service.queue import Queue, Ticket, rank_of
from obn_dist.service.status import JobStatus, RunningEdge, State
from obn_dist.service.store import JobFolder, Record
from obn_dist.service.supervisor import Reply, Supervisor

logger = logging.getLogger(__name__)

MOST_CRASHES = 3
"""Of its own process or tasks, without progress in between."""
ROOM = "room on the server's disk"
_TICK_S = 0.25
_SAVE_EVERY_S = 30
_LONGEST_PAUSE_S = 30


class Attempts:
    def __init__(
        self,
        record: Record,
        folder: JobFolder,
        queue: Queue,
        supervisor: Supervisor,
        limits: Limits,
        save_soon: Callable[[], None],
    ) -> None:
        self.changed = asyncio.Event()
        self.edges: tuple[RunningEdge, ...] = ()
        self._record = record
        self._folder = folder
        self._queue = queue
        self._supervisor = supervisor
        self._save_soon = save_soon
        self._time_limit_s = min(filter(None, [limits.time_limit_s, record.time_limit_s]), default=None)
        self._ticket = Ticket(record.status.user, record.number, rank_of(record.size, record.run_s))
        self._crashes = 0
        self._most_done = 0
        self._pause_s = 1

    def status(self) -> JobStatus:
        status = self._record.status
        if status.state is not State.QUEUED:
            return status
        waiting_for = status.waiting_for or ("" if self._supervisor.ready.is_set() else "the server's Ray cluster")
        return replace(status, queue_position=self._queue.position(self._ticket), waiting_for=waiting_for)

    def announce(self) -> None:
        self.changed.set()
        self.changed = asyncio.Event()

    def _become(self, state: State, event: str, waiting_for: str = "") -> None:
        self._record.status = replace(self._record.status, state=state, waiting_for=waiting_for)
        self._record.note(event)
        self._save_soon()
        self.announce()

    def _on_progress(self, reply: Reply) -> None:
        if reply["done"] > self._most_done:
            self._most_done, self._crashes = reply["done"], 0
        self._record.status = replace(self._record.status, done=reply["done"], total=reply["total"])
        self.edges = tuple(RunningEdge(*edge) for edge in reply["edges"])
        self.announce()

    async def until_the_end(self) -> tuple[State, str]:
        """The last state, and the cause of a failure."""
        self._queue.join(self._ticket)
        try:
            while True:
                await self._ticket.seated.wait()
                await self._supervisor.ready.wait()
                self._become(State.RUNNING, "Started.")
                match await self._attempt():
                    case {"event": "done"}:
                        return State.SUCCEEDED, ""
                    case {"event": "refused", "message": message}:
                        return State.FAILED, message
                    case {"event": "crashed", "message": message}:
                        self._crashes += 1
                        logger.warning("Job %s crashed. %s", self._record.status.id, message)
                        if self._crashes == MOST_CRASHES:
                            return State.FAILED, f"The job crashed {MOST_CRASHES} times in a row. {message}"
                        self._become(State.QUEUED, f"Crashed. {message}")
                    case {"event": "disk full"}:
                        await self._await_room()
                    case {"event": "gave way"}:
                        self._become(State.QUEUED, "Gave way to shorter jobs.")
                    case _:
                        self._become(State.QUEUED, "Interrupted: the server is restarting its runner.")
        finally:
            self._queue.leave(self._ticket)

    async def _attempt(self) -> Reply:
        record = self._record
        running = asyncio.create_task(self._supervisor.ask("run", record, self._folder, self._on_progress))
        counted_at = saved_at = time.monotonic()
        try:
            while not running.done():
                if self._time_limit_s and record.run_s >= self._time_limit_s:
                    return {"event": "refused", "message": f"It reached the time limit of {self._time_limit_s:g} s."}
                is_finishing = 0 < record.status.done == record.status.total
                if (rank := rank_of(record.size, record.run_s)) > self._ticket.rank and not is_finishing:
                    self._queue.move(self._ticket, rank)
                    if not self._ticket.seated.is_set():
                        return {"event": "gave way"}
                await asyncio.wait([running], timeout=_TICK_S)
                now = time.monotonic()
                record.run_s += now - counted_at
                counted_at = now
                if now - saved_at > _SAVE_EVERY_S:
                    saved_at, self._pause_s = now, 1
                    self._save_soon()
            return running.result()
        finally:
            running.cancel()
            is_cancelled = False
            # Even a cancelled job must have let go of its folder before anything else happens to that.
            while not running.done():
                try:
                    await asyncio.wait([running])
                except asyncio.CancelledError:
                    is_cancelled = True
            if is_cancelled:
                raise asyncio.CancelledError

    async def _await_room(self) -> None:
        """It keeps its seat, which no other job could use. Only trying shows whether a quota has room."""
        logger.error("Job %s is paused: the disk is full.", self._record.status.id)
        self._become(State.QUEUED, "Paused: the server's disk is full.", waiting_for=ROOM)
        await asyncio.sleep(self._pause_s)
        self._pause_s = min(2 * self._pause_s, _LONGEST_PAUSE_S)
        with suppress(OSError):
            while not self._folder.has_room():
                await asyncio.sleep(1)
