"""Putting the server together, and taking it down."""

import asyncio
import logging
import os
import signal
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from obn_dist.service.access import Access
from obn_dist.service.generated import jobs_pb2, jobs_pb2_grpc
from obn_dist.service.intake import Intake
from obn_dist.service.jobs import Jobs
from obn_dist.service.metrics import Metrics
from obn_dist.service.options import KEEPALIVE_MS, Limits
from obn_dist.service.servicer import Servicer
from obn_dist.service.store import open_store
from obn_dist.service.supervisor import Supervisor
from obn_dist.settings import Resources

logger = logging.getLogger(__name__)

SERVICE_NAME = jobs_pb2.DESCRIPTOR.services_by_name["JobService"].full_name
STOP_GRACE_S = 1

_GRPC_OPTIONS = [
    # Otherwise a second server would silently share the port.
    ("grpc.so_reuseport", 0),
    ("grpc.keepalive_time_ms", KEEPALIVE_MS),
    ("grpc.http2.min_ping_interval_without_data_ms", KEEPALIVE_MS // 3),
]


async def serve(state: Path, access: Access, limits: Limits, resources: Resources) -> None:
    """Answer calls until SIGTERM or Ctrl-C."""
    os.umask(0o077)
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    server = grpc.aio.server(interceptors=access.interceptors(), options=_GRPC_OPTIONS)
    address = access.bind(server)

    with ExitStack() as held:
        store = held.enter_context(open_store(state))
        supervisor = Supervisor(store.root, resources, limits.runner_timeout_s)
        jobs = Jobs(store, supervisor, limits)
        held.callback(jobs.suspend)
        intake = Intake(jobs, supervisor, limits)
        metrics = Metrics(jobs, intake, supervisor)
        if access.metrics:
            logger.info("Metrics at http://%s/metrics", held.enter_context(metrics.exposed(access.metrics)))

        probes = health.aio.HealthServicer()

        async def set_readiness(is_ready: bool) -> None:
            answers = health_pb2.HealthCheckResponse
            for name in (health.OVERALL_HEALTH, SERVICE_NAME):
                await probes.set(name, answers.SERVING if is_ready else answers.NOT_SERVING)
            if is_ready:
                logger.info("Ready. Unfinished jobs: %d.", jobs.unfinished)

        await set_readiness(False)
        servicer = Servicer(jobs, intake, metrics, partial(access.admit, address))
        jobs_pb2_grpc.add_JobServiceServicer_to_server(servicer, server)
        health_pb2_grpc.add_HealthServicer_to_server(probes, server)
        reflection.enable_server_reflection([SERVICE_NAME, health.SERVICE_NAME, reflection.SERVICE_NAME], server)
        runner = asyncio.create_task(supervisor.keep_alive(set_readiness))
        upkeep = asyncio.create_task(jobs.keep_up())
        for duty in (runner, upkeep):
            duty.add_done_callback(lambda _: stop.set())
        await server.start()
        logger.info("Listening on %s, with state in %s", address, store.root)

        await stop.wait()
        jobs.suspend()
        runner.cancel()
        upkeep.cancel()
        await server.stop(STOP_GRACE_S)
        await jobs.save_changes()
        for duty in (runner, upkeep):
            with suppress(asyncio.CancelledError):
                await duty
        logger.info("Stopped. Unfinished jobs, which continue at the next start: %d.", jobs.unfinished)
