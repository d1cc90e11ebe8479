"""Prometheus metrics. They hold counts and times, and nothing from a survey."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from obn_dist.errors import InputError
from obn_dist.service.attempts import ROOM
from obn_dist.service.intake import Intake
from obn_dist.service.jobs import Jobs
from obn_dist.service.options import Address
from obn_dist.service.status import State
from obn_dist.service.supervisor import Supervisor


class Metrics:
    def __init__(self, jobs: Jobs, intake: Intake, supervisor: Supervisor) -> None:
        self._jobs = jobs
        self._intake = intake
        self._supervisor = supervisor
        self._registry = CollectorRegistry()
        self.calls = Histogram("obn_call_seconds", "gRPC calls", ["method", "code"], registry=self._registry)
        ProcessCollector(registry=self._registry)
        self._registry.register(self)

    def collect(self) -> Iterator[Metric]:
        statuses = [record.status for record in self._jobs.records()]
        counts = Counter(status.state for status in statuses)
        jobs = GaugeMetricFamily("obn_jobs", "Jobs on the server", labels=["state"])
        for state in State:
            jobs.add_metric([state], counts[state])
        yield jobs
        left = sum(status.total - status.done for status in statuses if not status.has_ended)
        yield GaugeMetricFamily("obn_replicates_left", "Replicates that running jobs still need", left)
        paused = sum(status.waiting_for == ROOM for status in statuses)
        yield GaugeMetricFamily("obn_jobs_paused", "Jobs that wait for room on the disk", paused)
        yield GaugeMetricFamily("obn_ready", "1 while jobs can run", self._supervisor.ready.is_set())
        yield CounterMetricFamily("obn_upload_bytes", "Bytes received", self._intake.bytes_received)
        yield CounterMetricFamily("obn_runner_restarts", "Restarts of the runner", self._supervisor.restarts)

    @contextmanager
    def exposed(self, address: Address) -> Iterator[Address]:
        try:
            server, _ = start_http_server(address.port, address.host, self._registry)
        except OSError as error:
            raise InputError(
                f"Cannot serve metrics on {address}: {error.strerror}. Choose another --metrics."
            ) from None
        try:
            yield address._replace(port=server.server_port)
        finally:
            server.shutdown()
            server.server_close()
