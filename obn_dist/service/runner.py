"""The server's child process, which reads the uploads and drives Ray.

Apart from the server, it cannot delay status calls by holding the interpreter, and a file that crashes a
reader costs only a restart. It takes orders as JSON lines on standard input, answers on standard output,
and ends when that input closes, as it does when the server is killed.
"""

import json
import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Any, TextIO

import pyarrow as pa
from filelock import FileLock

import obn_dist.report.page  # noqa: F401  Slow to import, which the first job should not pay for.
from obn_dist.api.run import Job, Progress, prepare, run
from obn_dist.cluster.connection import connect
from obn_dist.cluster.scheduler import Cancelled, Cluster
from obn_dist.errors import InputError
from obn_dist.service.options import log_with_times
from obn_dist.service.store import JobFolder, is_disk_full
from obn_dist.settings import Resources, stored_settings

logger = logging.getLogger("obn_dist.service")

PROGRESS_INTERVAL_S = 0.25
MOST_RUNNING_EDGES = 1000
EXIT_GRACE_S = 8


class Replies:
    def __init__(self, pipe: TextIO) -> None:
        self._pipe = pipe
        self._writing = threading.Lock()

    def send(self, event: str, job_id: str = "", **content: Any) -> None:
        with self._writing, suppress(BrokenPipeError):
            print(json.dumps({"event": event, "id": job_id, **content}), file=self._pipe, flush=True)


def _read(folder: JobFolder, file_name: str) -> Job:
    if not (folder.settings.exists() and (folder.upload / file_name).exists()):
        raise InputError("The job's upload is no longer on the server. Submit the job again.")
    try:
        return prepare(folder.upload / file_name, stored_settings(json.loads(folder.settings.read_bytes())))
    finally:
        # Arrow would keep several times the size of the largest file ever read.
        pa.default_memory_pool().release_unused()


def _describe(job: Job) -> dict[str, Any]:
    cells = sum(survey.codes.size for survey in job.surveys.values())
    return {
        "size": float(cells * (job.settings.bootstrap + 1) * job.settings.restarts),
        "notices": job.notices,
    }


def _reporter(answers: Replies, job_id: str) -> Callable[[Progress], None]:
    due = 0.0

    def report(progress: Progress) -> None:
        nonlocal due
        if time.monotonic() < due and progress.done < progress.total:
            return
        edges = progress.edges().head(MOST_RUNNING_EDGES)
        rows = edges[["group", "from", "to", "probability"]].to_json(orient="values")
        answers.send("progress", job_id, done=progress.done, total=progress.total, edges=json.loads(rows))
        due = time.monotonic() + PROGRESS_INTERVAL_S

    return report


def _carry_out(order: dict[str, Any], cluster: Cluster, cancel: threading.Event, answers: Replies) -> None:
    job_id, folder = order["id"], JobFolder(Path(order["folder"]))
    try:
        job = _read(folder, order["file_name"])
        if order["verb"] == "run":
            # After an upgrade of the package, the replicates from before may count as another analysis.
            run(job, cluster, folder.result, _reporter(answers, job_id), cancel, overwrite=True)
        answers.send("done", job_id, **_describe(job))
    except Cancelled:
        answers.send("stopped", job_id)
    except Exception as error:
        # Clients see their file under its own name, as on the command line, and no path of the server.
        message = str(error).replace(f"{folder.upload}{os.sep}", "").replace(f"{folder.path}{os.sep}", "")
        if is_disk_full(error):
            answers.send("disk full", job_id)
        elif type(error.__cause__).__module__.startswith("ray.") and isinstance(error, InputError):
            # Ray itself failed, perhaps for good. A new runner starts or joins it afresh.
            answers.send("unable", job_id, message=f"Ray lost a task ({type(error.__cause__).__name__}).")
        elif isinstance(error, InputError):
            answers.send("refused", job_id, message=message)
        else:
            logger.exception("Job %s met an unexpected error.", job_id)
            answers.send("crashed", job_id, message=f"It met a {type(error).__name__}.")


def _serve(orders: "SimpleQueue[dict[str, Any]]", cluster: Cluster, answers: Replies) -> None:
    under_way: dict[str, tuple[threading.Thread, threading.Event]] = {}
    try:
        while True:
            order = orders.get()
            under_way = {job_id: pair for job_id, pair in under_way.items() if pair[0].is_alive()}
            if order["verb"] != "stop":
                cancel = threading.Event()
                thread = threading.Thread(target=_carry_out, args=(order, cluster, cancel, answers), daemon=True)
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
    os._exit(1)


def _take_standard_streams() -> tuple[TextIO, TextIO]:
    """Ray's processes must neither write into the answers nor keep the pipes open."""
    orders, answers = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return orders, answers


def main(state: str, resources: str) -> None:
    order_pipe, answer_pipe = _take_standard_streams()
    answers = Replies(answer_pipe)
    orders: SimpleQueue[dict[str, Any]] = SimpleQueue()
    log_with_times()
    # A shell starts background commands with this signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        threading.Thread(target=_listen, args=(order_pipe, orders), daemon=True).start()
        # The runner of a killed server may still be writing its last replicates.
        with (
            FileLock(Path(state) / "runner.lock"),
            connect(Resources.model_validate_json(resources), eager=True) as cluster,
        ):
            answers.send("ready")
            _serve(orders, cluster, answers)
    except InputError as error:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # The server interrupts as soon as it has this answer.
        answers.send("unable", message=str(error))
    except KeyboardInterrupt:
        pass
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)


if __name__ == "__main__":
    main(*sys.argv[1:])
