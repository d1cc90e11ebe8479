"""Running what is left of a batch, on this machine's cluster or on a server."""

import logging
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TYPE_CHECKING

import pandas as pd
from grpc import StatusCode

from obn_dist.batch.ledger import Ledger, ReadyEntry, open_ledger
from obn_dist.batch.manifest import Manifest, ManifestEntry
from obn_dist.errors import InputError
from obn_dist.files import terminal_text
from obn_dist.service.client import Client, check_destination
from obn_dist.service.options import LONGEST_LABEL
from obn_dist.service.status import ServiceError, State
from obn_dist.settings import Resources

if TYPE_CHECKING:
    from obn_dist.api.result import GroupResults, Result

logger = logging.getLogger("obn_dist")

_SERVER_LOST = (StatusCode.UNAVAILABLE, StatusCode.UNAUTHENTICATED)
CORES_PER_ANALYSIS = 32
"""About what one analysis of 500 replicates keeps busy. At least two run at once, so that one reads or
writes while the other searches."""


class _Batch:
    def __init__(self, ledger: Ledger, entries: list[ManifestEntry], overwrite: bool) -> None:
        self._ledger = ledger
        self._overwrite = overwrite
        self._stop = threading.Event()
        self._ready: list[ReadyEntry] = []
        finished = 0
        for entry in entries:
            with self._failing_alone(entry):
                if ready := ledger.open(entry):
                    self._ready.append(ready)
                else:
                    finished += 1
        logger.info("Analyses to run: %d. Finished earlier: %d.", len(self._ready), finished)

    @contextmanager
    def _failing_alone(self, entry: ManifestEntry) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if self._stop.is_set() or getattr(error, "status", None) in _SERVER_LOST:
                raise
            expected = isinstance(error, InputError | OSError)
            self._ledger.fail(entry, str(error) if expected else repr(error))
            logger.error("%s failed: %s", entry.name, terminal_text(str(error)), exc_info=not expected)

    def _finish(self, ready: ReadyEntry, result: "Result | GroupResults") -> None:
        self._ledger.finish(ready, result)
        logger.info("%s is done.", ready.entry.name)

    def run_locally(self, resources: Resources) -> None:
        if not self._ready:
            return

        from obn_dist.api.run import prepare, run
        from obn_dist.cluster.connection import connect

        def run_one(ready: ReadyEntry) -> None:
            with self._failing_alone(ready.entry):
                job = prepare(ready.entry.data, ready.settings)
                for notice in job.notices:
                    logger.warning("%s: %s", ready.entry.name, terminal_text(notice))
                self._finish(ready, run(job, cluster, ready.folder, cancel=self._stop, overwrite=self._overwrite))

        with connect(resources) as cluster, ThreadPoolExecutor(2 + cluster.cores // CORES_PER_ANALYSIS) as threads:
            try:
                list(threads.map(run_one, self._ready))
            finally:
                self._stop.set()
                threads.shutdown(cancel_futures=True)

    def run_on_server(self, client: Client) -> None:
        """Everything is sent before anything is awaited, so the server can work on while this machine is off."""
        waiting = self._ready
        while waiting:
            sent: dict[str, ReadyEntry] = {}
            turned_away = []
            for ready in waiting:
                with self._failing_alone(ready.entry):
                    try:
                        sent[self._send(client, ready)] = ready
                    except ServiceError as error:
                        # Our own jobs may be what fills its queue or its disk.
                        if error.status is not StatusCode.RESOURCE_EXHAUSTED or not sent:
                            raise
                        turned_away.append(ready)
            if sent:
                logger.info(
                    "Jobs on the server: %d. They go on if you stop; the same command collects them.", len(sent)
                )
            for job_id, ready in sent.items():
                with self._failing_alone(ready.entry):
                    self._collect(client, job_id, ready)
            waiting = turned_away

    def _send(self, client: Client, ready: ReadyEntry) -> str:
        check_destination(ready.folder, self._overwrite, ready.entry.data, ready.settings)
        logger.info("Sending %s.", ready.entry.name)
        labels = {"analysis": ready.entry.name[:LONGEST_LABEL]}
        job_id = client.submit(ready.entry.data, request_id=ready.key, labels=labels, **dict(ready.settings))
        if client.status(job_id).state is State.FAILED:
            client.retry(job_id)
        return job_id

    def _collect(self, client: Client, job_id: str, ready: ReadyEntry) -> None:
        status = client.wait(job_id, progress=True)
        if status.state is not State.SUCCEEDED:
            if status.state is State.CANCELLED:
                client.delete(job_id)
            raise InputError(status.why_no_result())
        self._finish(ready, client.result(job_id, ready.folder, overwrite=self._overwrite))
        client.delete(job_id)


def run_batch(manifest: Manifest, where: Resources | Client, overwrite: bool = False) -> pd.DataFrame:
    """The summary table."""
    with open_ledger(manifest, overwrite) as ledger:
        batch = _Batch(ledger, manifest.entries, overwrite)
        if isinstance(where, Client):
            batch.run_on_server(where)
        else:
            batch.run_locally(where)
        return ledger.summary()
