"""Connecting this process to a running Ray."""

import logging
import os
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any
from urllib.parse import SplitResult, urlsplit

import psutil

from obn_dist.errors import InputError

_PATIENCE_S = 5
_REMEDY = (
    "Give --address the HOST:PORT that 'ray start --head' printed, on a machine of that cluster, "
    "or leave it out to use this machine."
)
_NO_CLIENT = (
    "A ray:// address is for Ray Client, which obn_dist cannot use. Run obn on a machine of the cluster with the "
    "HOST:PORT that 'ray start --head' printed, or 'obn serve' there and 'obn submit' here."
)


def already_connected() -> bool:
    ray = sys.modules.get("ray")
    if ray and ray.util.client.ray.is_connected():
        raise InputError(_NO_CLIENT)
    return bool(ray and ray.is_initialized())


def _speaks_ray(address: str) -> bool:
    import grpc

    with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
        try:
            channel.unary_unary("/ray.rpc.NodeInfoGcsService/GetClusterId")(b"", timeout=_PATIENCE_S)
        except grpc.RpcError as error:
            return error.code() == grpc.StatusCode.UNAUTHENTICATED
    return True


def _parts(address: str) -> SplitResult:
    return urlsplit(address if "://" in address else f"//{address}")


def check_reachable(address: str) -> None:
    """Ray itself would keep trying for minutes."""
    if (os.environ.get("RAY_ADDRESS", "") if address == "auto" else address).startswith("ray://"):
        raise InputError(_NO_CLIENT)
    if address == "auto":
        return
    try:
        parts = _parts(address)
        if parts.scheme or not parts.hostname or not parts.port:
            raise ValueError("it is not HOST:PORT")
        socket.create_connection((parts.hostname, parts.port), _PATIENCE_S).close()
        if not os.environ.get("RAY_USE_TLS") and not _speaks_ray(parts.netloc):
            raise ValueError("something else listens there")
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot reach a Ray cluster at {address!r}: {cause}. {_REMEDY}") from None


def check_same_cluster(address: str) -> None:
    """A process can be connected to one Ray only."""
    import ray

    wanted = _parts(address)
    if address == "auto":
        return
    current = ray.get_runtime_context().gcs_address
    ours = {found.address for interface in psutil.net_if_addrs().values() for found in interface}
    hosts = [
        {str(found[4][0]) for found in socket.getaddrinfo(parts.hostname, None)} for parts in (wanted, _parts(current))
    ]
    if wanted.port != _parts(current).port or not (hosts[0] & hosts[1] or all(host & ours for host in hosts)):
        raise InputError(
            f"This program is already connected to the Ray at {current}, so it cannot use {address!r}. "
            "Leave out the address, or call ray.shutdown() first."
        )


@contextmanager
def _overridden(module: ModuleType, **values: Any) -> Iterator[None]:
    """Ray reads its switches from the environment as it is imported, which our caller may have done already."""
    before = {name: vars(module).get(name) for name in values}
    vars(module).update(values)
    try:
        yield
    finally:
        vars(module).update(before)


@contextmanager
def joined(address: str) -> Iterator[None]:
    """Enter this off the main thread, where Ray would take over SIGTERM. The cluster is left running."""
    import ray
    from ray._private import ray_constants, worker

    constants: dict[str, Any] = {
        # Under 'uv run' Ray would upload the working directory, surveys included.
        "RAY_ENABLE_UV_RUN_RUNTIME_ENV": False,
        "RAY_DISABLE_FAILURE_SIGNAL_HANDLER": True,
        "NUM_REDIS_GET_RETRIES": 1,
    }
    if _parts(address).hostname in ("127.0.0.1", "localhost", "::1"):
        # Ray would put this machine's network address in the place of loopback.
        constants["ENABLE_RAY_CLUSTER"] = False
    # Ray puts the working directory on its workers' path, except for a client's job. Unless it is on our
    # own path too, a user's statistics.py there must not be run in the place of a library.
    job = ray.job_config.JobConfig(_client_job=Path.cwd() not in {Path(entry).absolute() for entry in sys.path})
    # Despite log_to_driver, Ray would tell of each lost worker on standard output, among the results.
    with _overridden(ray_constants, **constants), _overridden(worker, _worker_logs_enabled=False):
        try:
            ray.init(address, job_config=job, logging_level=logging.ERROR, log_to_driver=False)
        except Exception as error:
            ray.shutdown()
            cause = " ".join(str(error).split()).rstrip(".")
            raise InputError(f"Cannot join the Ray cluster at {address!r}: {cause}. {_REMEDY}") from None
        try:
            yield
        finally:
            ray.shutdown()
