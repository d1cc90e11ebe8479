"""The server's hold on its runner process: orders, answers and restarts."""

import asyncio
import json
import logging
import os
import sys
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from obn_dist.errors import InputError
from obn_dist.service.options import TOKEN_VARIABLE
from obn_dist.service.store import JobFolder
from obn_dist.settings import Resources

logger = logging.getLogger(__name__)

Reply = dict[str, Any]
"""Its "event" is "done", "refused", "disk full", "crashed", or "stopped" through no fault of the job."""
RESTART_PAUSE_S = 1
LONGEST_OUTAGE_S = 600
"""Then the server exits, so that whatever started it can also restart the Ray node beside it."""
LONGEST_ANSWER_BYTES = 2**28


class Supervisor:
    def __init__(self, state: Path, resources: Resources) -> None:
        self.ready = asyncio.Event()
        self.restarts = 0
        self._command = ["-P", "-m", "obn_dist.service.runner", str(state), resources.model_dump_json()]
        self._orders: asyncio.StreamWriter | None = None
        self._waiting: dict[str, tuple[asyncio.Future[Reply], Callable[[Reply], None] | None]] = {}
        self._give_up_at = 0.0

    async def keep_alive(self, on_readiness: Callable[[bool], Awaitable[None]]) -> None:
        """Run until cancelled. A first runner that cannot start is fatal, and so is a long outage."""
        while True:
            reason = await self._run_once(on_readiness)
            if time.monotonic() > self._give_up_at:
                raise InputError(reason)
            logger.error("%s Starting a new runner; the jobs will continue.", reason)
            self.restarts += 1
            await asyncio.sleep(RESTART_PAUSE_S)

    async def ask(
        self,
        verb: str,
        folder: JobFolder,
        file_name: str,
        on_progress: Callable[[Reply], None] | None = None,
    ) -> Reply:
        """Have a job checked or run. If cancelled, this returns only once the runner has let go of it."""
        while not self.ready.is_set():
            await self.ready.wait()
        job_id = folder.path.name
        answer: asyncio.Future[Reply] = asyncio.get_running_loop().create_future()
        self._waiting[job_id] = answer, on_progress
        self._send(verb=verb, id=job_id, folder=str(folder.path), file_name=file_name)
        try:
            return await asyncio.shield(answer)
        except asyncio.CancelledError:
            self._send(verb="stop", id=job_id)
            await asyncio.shield(answer)
            raise

    def _send(self, **order: str) -> None:
        if self._orders and not self._orders.is_closing():
            self._orders.write(json.dumps(order).encode() + b"\n")

    async def _run_once(self, on_readiness: Callable[[bool], Awaitable[None]]) -> str:
        process = await asyncio.create_subprocess_exec(
            sys.executable,
            *self._command,
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            limit=LONGEST_ANSWER_BYTES,
            env={name: value for name, value in os.environ.items() if name != TOKEN_VARIABLE},
            # Ctrl-C must reach the server alone, or jobs would fail as Ray dies under them.
            start_new_session=True,
        )
        assert process.stdin and process.stdout
        self._orders = process.stdin
        farewell: Reply | None = None
        try:
            while (line := await process.stdout.readline()).endswith(b"\n"):
                answer = json.loads(line)
                if answer["event"] == "ready":
                    self.ready.set()
                    await on_readiness(True)
                elif answer["event"] == "unable":
                    farewell = answer
                    break
                else:
                    self._deliver(answer)
        finally:
            if self.ready.is_set():
                self._give_up_at = time.monotonic() + LONGEST_OUTAGE_S
            self.ready.clear()
            await on_readiness(False)
            process.stdin.close()
            await process.communicate()
            reason = farewell["message"] if farewell else f"The runner ended with status {process.returncode}."
            for job_id in list(self._waiting):
                is_bystander = farewell and farewell["id"] != job_id
                self._deliver({"event": "stopped" if is_bystander else "crashed", "id": job_id, "message": reason})
        return reason

    def _deliver(self, answer: Reply) -> None:
        outcome, on_progress = self._waiting[answer["id"]]
        if answer["event"] != "progress":
            del self._waiting[answer["id"]]
            outcome.set_result(answer)
        elif on_progress:
            on_progress(answer)
