"""What the process of one job does: read the upload and, if asked to, run the analysis on the runner's cluster."""

import json
import logging
import multiprocessing
import os
import threading
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from obn_dist.api.run import Progress, prepare, run
from obn_dist.cluster.relay import BorrowedCluster, Line
from obn_dist.cluster.tasks import Cancelled, one_blas_thread
from obn_dist.errors import InputError
from obn_dist.files import is_disk_full
from obn_dist.service.options import log_with_times
from obn_dist.service.store import JobFolder
from obn_dist.settings import stored_settings

logger = logging.getLogger("obn_dist.service")

PROGRESS_INTERVAL_S = 0.25
MOST_RUNNING_EDGES = 1000


def reporter(send: Callable[[dict[str, Any]], None]) -> Callable[[Progress], None]:
    due = 0.0

    def report(progress: Progress) -> None:
        nonlocal due
        if time.monotonic() < due and progress.done < progress.total:
            return
        edges = progress.edges().head(MOST_RUNNING_EDGES)
        rows = edges[["group", "from", "to", "probability"]].to_json(orient="values")
        send({"event": "progress", "done": progress.done, "total": progress.total, "edges": json.loads(rows)})
        due = time.monotonic() + PROGRESS_INTERVAL_S

    return report


def _carry_out(order: dict[str, Any], line: Line, cores: int) -> dict[str, Any]:
    folder = JobFolder(Path(order["folder"]))
    upload = folder.upload / order["file_name"]
    try:
        if not (order["settings"] and upload.exists()):
            raise InputError("The job's upload is no longer on the server. Submit the job again.")
        job = prepare(upload, stored_settings(order["settings"]))
        if order["verb"] == "run":
            report = reporter(lambda reply: line.send("reply", reply))
            # After an upgrade of the package, the replicates from before may count as another analysis.
            run(job, BorrowedCluster(line, cores), folder.result, report, overwrite=True)
        cells = sum(survey.codes.size for survey in job.surveys.values())
        size = float(cells * (job.settings.bootstrap + 1) * job.settings.restarts)
        return {"event": "done", "size": size, "notices": job.notices}
    except Cancelled:
        return {"event": "stopped"}
    except Exception as error:
        if is_disk_full(error):
            return {"event": "disk full"}
        if isinstance(error, InputError):
            # Clients see their file under its own name, as on the command line, and no path of the server.
            message = str(error).replace(f"{folder.upload}{os.sep}", "").replace(f"{folder.path}{os.sep}", "")
            return {"event": "refused", "message": message}
        logger.exception("Job %s met an unexpected error.", order["id"])
        return {"event": "crashed", "message": f"It met a {type(error).__name__}."}


def _end_with_runner() -> None:
    """The next runner must find the job's folder free."""
    runner = multiprocessing.parent_process()
    assert runner
    runner.join()
    os._exit(1)


def main(order: dict[str, Any], connection: Connection, cores: int) -> None:
    threading.Thread(target=_end_with_runner, daemon=True).start()
    log_with_times()
    line = Line(connection)
    with one_blas_thread():
        line.send("reply", _carry_out(order, line, cores))
