"""The server's child process, which drives Ray and gives each job a process of its own.

It reads no upload and writes no result itself, so whatever a job does can bring down only that job. It takes orders
as JSON lines on standard input, replies on standard output, and ends when that input closes, as it does when the
server is killed.
"""

import json
import logging
import math
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.process import BaseProcess
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, TextIO

import psutil
from filelock import FileLock

from obn_dist.cluster.connection import connect
from obn_dist.cluster.relay import Lender, Line
from obn_dist.cluster.scheduler import Cluster
from obn_dist.cluster.tasks import TaskLost
from obn_dist.errors import InputError
from obn_dist.service import execution
from obn_dist.service.options import log_with_times
from obn_dist.service.supervisor import EXIT_GRACE_S, PULSE_S, Reply
from obn_dist.settings import Resources

logger = logging.getLogger("obn_dist.service")

STOP_GRACE_S = 2
"""For a job to save its last replicates, before its process is killed."""
_POLL_S = 0.1
# macOS's own libraries do not survive a fork, so there each job takes seconds to start.
_PROCESSES: Any = multiprocessing.get_context("forkserver" if sys.platform == "linux" else "spawn")


class Replies:
    def __init__(self, pipe: TextIO) -> None:
        self._pipe = pipe
        self._writing = threading.Lock()

    def send(self, event: str, job_id: str = "", **content: Any) -> None:
        with self._writing, suppress(BrokenPipeError):
            print(json.dumps({"event": event, "id": job_id, **content}), file=self._pipe, flush=True)


@contextmanager
def _job_process(order: dict[str, Any], cores: int, cancel: threading.Event) -> Iterator[tuple[BaseProcess, Line]]:
    ours, theirs = _PROCESSES.Pipe()
    process = _PROCESSES.Process(target=execution.main, args=(order, theirs, cores))
    with theirs:
        process.start()
    try:
        yield process, Line(ours)
    finally:
        # Not process.kill(), which takes the job for ended if the template has died.
        with suppress(psutil.NoSuchProcess):
            job = psutil.Process(process.pid)
            # A reader that a damaged file has hung would not notice that its job is gone.
            for member in [job, *(job.children(recursive=True) if cancel.is_set() else ())]:
                with suppress(psutil.NoSuchProcess):
                    member.kill()
        process.join()


def _last_reply(line: Line, lender: Lender, cancel: threading.Event, job_id: str, replies: Replies) -> Reply | None:
    """None if the process died."""
    kill_at = math.inf
    while time.monotonic() < kill_at:
        if cancel.is_set():
            kill_at = min(kill_at, time.monotonic() + STOP_GRACE_S)
            lender.stop()
        if line.connection.poll(_POLL_S):
            match line.receive():
                case ("gone",):
                    return None
                case "reply", {"event": "progress"} as reply:
                    replies.send(job_id=job_id, **reply)
                case "reply", reply:
                    return reply
                case message:
                    lender.hear(message)
    return {"event": "stopped"}


def _outcome(order: dict[str, Any], cluster: Cluster, cancel: threading.Event, replies: Replies) -> Reply:
    with _job_process(order, cluster.cores, cancel) as (process, line):
        lender = Lender(cluster, order["user"], line)
        try:
            reply = _last_reply(line, lender, cancel, order["id"], replies)
        finally:
            lender.stop()
    lender.close()
    line.connection.close()

    if (error := lender.failure) is None:
        status = process.exitcode or 0
        cause = signal.strsignal(-status) if status < 0 else f"status {status}"
        return reply or {"event": "crashed", "message": f"Its process ended ({cause})."}
    if fault := cluster.fault():
        return {"event": "unable", "message": fault}
    if isinstance(error, InputError):
        return {"event": "crashed" if isinstance(error, TaskLost) else "refused", "message": str(error)}
    logger.error("A task of job %s met an unexpected error.", order["id"], exc_info=error)
    return {"event": "crashed", "message": f"A task met a {type(error).__name__}."}


def _carry_out(order: dict[str, Any], cluster: Cluster, cancel: threading.Event, replies: Replies) -> None:
    try:
        replies.send(job_id=order["id"], **_outcome(order, cluster, cancel, replies))
    except Exception as error:
        replies.send("unable", message=f"The runner cannot tend a job's process ({error!r}).")


def _kill_frozen(frozen_before: set[psutil.Process]) -> set[psutil.Process]:
    """A stopped process would hold its job for ever, where a dead one is replaced. Gives those stopped now."""
    frozen = set()
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if process.status() == psutil.STATUS_STOPPED:
                frozen.add(process)
                if process in frozen_before:
                    process.kill()
    return frozen


def _serve(orders: "SimpleQueue[dict[str, Any]]", cluster: Cluster, replies: Replies) -> None:
    under_way: dict[str, tuple[threading.Thread, threading.Event]] = {}
    frozen: set[psutil.Process] = set()
    pulse_due = 0.0
    try:
        while True:
            if time.monotonic() >= pulse_due:
                if fault := cluster.fault():
                    raise InputError(fault)
                frozen = _kill_frozen(frozen)
                replies.send("pulse")
                pulse_due = time.monotonic() + PULSE_S
            try:
                order = orders.get(timeout=max(0, pulse_due - time.monotonic()))
            except Empty:
                continue
            under_way = {job_id: pair for job_id, pair in under_way.items() if pair[0].is_alive()}
            if order["verb"] != "stop":
                cancel = threading.Event()
                thread = threading.Thread(target=_carry_out, args=(order, cluster, cancel, replies), daemon=True)
                under_way[order["id"]] = thread, cancel
                thread.start()
            elif order["id"] in under_way:
                under_way[order["id"]][1].set()
    finally:
        for _, cancel in under_way.values():
            cancel.set()
        deadline = time.monotonic() + EXIT_GRACE_S / 2
        for thread, _ in under_way.values():
            thread.join(max(0, deadline - time.monotonic()))


def _listen(pipe: TextIO, orders: "SimpleQueue[dict[str, Any]]") -> None:
    with suppress(json.JSONDecodeError):  # A killed server can leave half a line.
        for line in pipe:
            orders.put(json.loads(line))
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
    time.sleep(EXIT_GRACE_S)
    os.killpg(0, signal.SIGKILL)


def _take_standard_streams() -> tuple[TextIO, TextIO]:
    """Ray's processes must neither write into the replies nor keep the pipes open."""
    orders, replies = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return orders, replies


def main(state: str, resources: str) -> None:
    order_pipe, reply_pipe = _take_standard_streams()
    replies = Replies(reply_pipe)
    orders: SimpleQueue[dict[str, Any]] = SimpleQueue()
    log_with_times()
    # A shell starts background commands with this signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        threading.Thread(target=_listen, args=(order_pipe, orders), daemon=True).start()
        _PROCESSES.set_forkserver_preload(["obn_dist.service.template", "obn_dist.service.runner"])
        # A process with nothing to do, so that the template loads while Ray starts.
        template = threading.Thread(target=_PROCESSES.Process().start, daemon=True)
        template.start()
        # The runner of a killed server may still be writing its last replicates.
        with (
            FileLock(Path(state) / "runner.lock"),
            connect(Resources.model_validate_json(resources), eager=True) as cluster,
        ):
            template.join()
            replies.send("ready")
            _serve(orders, cluster, replies)
    except InputError as error:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # The server interrupts as soon as it has this reply.
        replies.send("unable", message=str(error))
    except KeyboardInterrupt:
        pass
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
