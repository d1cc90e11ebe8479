"""The server's hold on its runner process: orders, replies and restarts."""

import asyncio
import json
import logging
import math
import os
import signal
import sys
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from obn_dist.errors import InputError
from obn_dist.service.options import TOKEN_VARIABLE
from obn_dist.service.store import JobFolder, Record
from obn_dist.settings import Resources

logger = logging.getLogger(__name__)

Reply = dict[str, Any]
"""Its "event" is "done", "refused", "disk full", "crashed", or "stopped" through no fault of the job."""
PULSE_S = 2
EXIT_GRACE_S = 8
FIRST_PAUSE_S, LONGEST_PAUSE_S = 1, 30
"""Before a restart. It doubles, until a runner has worked for as long as the longest."""
LONGEST_START_S = 600
"""It may have to compile."""
LONGEST_OUTAGE_S = 600
"""Then the server exits, so that whatever started it can also restart the Ray node beside it."""
LONGEST_REPLY_BYTES = 2**28
# Not -m, since every job's process would then run the module again.
_START = "import sys; from obn_dist.service.runner import main; main(*sys.argv[1:])"


class Supervisor:
    def __init__(self, state: Path, resources: Resources, longest_silence_s: float) -> None:
        self.ready = asyncio.Event()
        self.restarts = 0
        self._command = ["-P", "-c", _START, str(state), resources.model_dump_json()]
        self._longest_silence_s = longest_silence_s
        self._orders: asyncio.StreamWriter | None = None
        self._waiting: dict[str, tuple[asyncio.Future[Reply], Callable[[Reply], None] | None]] = {}
        self._ready_at = math.inf

    async def keep_alive(self, on_readiness: Callable[[bool], Awaitable[None]]) -> None:
        """Run until cancelled. A first runner that cannot start is fatal, and so is a long outage."""
        give_up_at, pause_s = 0.0, FIRST_PAUSE_S
        while True:
            self._ready_at = math.inf
            reason = await self._run_once(on_readiness)
            worked_s = time.monotonic() - self._ready_at
            if worked_s >= 0:
                give_up_at = time.monotonic() + LONGEST_OUTAGE_S
            if worked_s >= LONGEST_PAUSE_S:
                pause_s = FIRST_PAUSE_S
            if time.monotonic() > give_up_at:
                raise InputError(reason)
            logger.error("%s Starting a new runner in %d s; the jobs will continue.", reason, pause_s)
            self.restarts += 1
            await asyncio.sleep(pause_s)
            pause_s = min(2 * pause_s, LONGEST_PAUSE_S)

    async def ask(
        self, verb: str, record: Record, folder: JobFolder, on_progress: Callable[[Reply], None] | None = None
    ) -> Reply:
        """Have a job checked or run. If cancelled, this returns only once the runner has let go of it."""
        while not self.ready.is_set():
            await self.ready.wait()
        status = record.status
        reply: asyncio.Future[Reply] = asyncio.get_running_loop().create_future()
        self._waiting[status.id] = reply, on_progress
        self._send(
            verb=verb,
            id=status.id,
            user=status.user,
            folder=str(folder.path),
            file_name=status.file_name,
            settings=record.settings,
        )
        try:
            return await asyncio.shield(reply)
        except asyncio.CancelledError:
            self._send(verb="stop", id=status.id)
            while not reply.done():
                with suppress(asyncio.CancelledError):
                    await asyncio.shield(reply)
            raise

    def _send(self, **order: Any) -> None:
        if self._orders and not self._orders.is_closing():
            self._orders.write(json.dumps(order).encode() + b"\n")

    async def _listen(self, replies: asyncio.StreamReader, on_readiness: Callable[[bool], Awaitable[None]]) -> str:
        """Until the runner is of no more use. Gives the reason, if it is known."""
        while True:
            async with asyncio.timeout(self._longest_silence_s if self.ready.is_set() else LONGEST_START_S):
                line = await replies.readline()
            if not line.endswith(b"\n"):
                return ""
            reply = json.loads(line)
            if reply["event"] == "unable":
                return reply["message"]
            if reply["event"] == "ready":
                self._ready_at = time.monotonic()
                self.ready.set()
                await on_readiness(True)
            elif reply["event"] != "pulse":
                self._deliver(reply)

    async def _run_once(self, on_readiness: Callable[[bool], Awaitable[None]]) -> str:
        process = await asyncio.create_subprocess_exec(
            sys.executable,
            *self._command,
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            limit=LONGEST_REPLY_BYTES,
            env={name: value for name, value in os.environ.items() if name != TOKEN_VARIABLE},
            # Ctrl-C must reach the server alone, or jobs would fail as Ray dies under them.
            start_new_session=True,
        )
        assert process.stdin and process.stdout
        self._orders = process.stdin
        grace_s = EXIT_GRACE_S
        try:
            reason = await self._listen(process.stdout, on_readiness)
        except TimeoutError:
            reason, grace_s = "The runner has stopped answering.", 0
        finally:
            self.ready.clear()
            try:
                await on_readiness(False)
                process.stdin.close()
                with suppress(TimeoutError):
                    await asyncio.wait_for(process.communicate(), grace_s)
            finally:
                # The jobs' processes are in its group. An embedded Ray has its keeper.
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
                for job_id in list(self._waiting):
                    self._deliver({"event": "stopped", "id": job_id})
                await process.communicate()
        return reason or f"The runner ended with status {process.returncode}."

    def _deliver(self, reply: Reply) -> None:
        outcome, on_progress = self._waiting[reply["id"]]
        if reply["event"] != "progress":
            del self._waiting[reply["id"]]
            outcome.set_result(reply)
        elif on_progress:
            on_progress(reply)
