"""Bringing Ray up in the background, so that work goes on in process meanwhile."""

import logging
import threading
from concurrent.futures import Future
from contextlib import ExitStack
from typing import TYPE_CHECKING

from obn_dist.cluster.embedded import embedded_ray
from obn_dist.cluster.joining import already_connected, check_same_cluster, joined
from obn_dist.cluster.tasks import Cancelled
from obn_dist.settings import Resources

if TYPE_CHECKING:
    from obn_dist.cluster.ray_pool import RayPool


_log = logging.getLogger("obn_dist")


class _Connection:
    """Ray allows one connection per process, so concurrent callers share it, and the last one closes it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._opened = ExitStack()

    def open(self, address: str | None, cores: int) -> bool:
        """Whether this started an embedded Ray."""
        with self._lock, ExitStack() as stack:
            new = not already_connected()
            if new:
                stack.enter_context(joined(address or stack.enter_context(embedded_ray(cores))))
                self._opened = stack.pop_all()
            elif address:
                check_same_cluster(address)
            self._users += 1
            return new and not address

    def close(self) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._opened.close()


_CONNECTION = _Connection()


class Launcher:
    def __init__(self, resources: Resources, cores: int) -> None:
        self._resources = resources
        self._cores = cores
        self._lock = threading.Lock()
        self._pool: Future[RayPool] | None = None
        self._closed = False
        self._optional = False
        self.given_up = False
        """Whether a Ray that was wanted only for speed cannot be had."""

    def _launch(self, launched: "Future[RayPool]") -> None:
        try:
            embedded = _CONNECTION.open(self._resources.address, self._cores)
            from obn_dist.cluster.ray_pool import RayPool

            launched.set_result(RayPool(None if embedded else self._resources.workers))
        except BaseException as error:
            if self._optional and isinstance(error, Exception):
                self.given_up = True
                _log.warning("%s The run goes on in this process.", error)
            launched.set_exception(error)

    def start_if_possible(self) -> None:
        if self._pool is None:
            self._optional = True
            self.start()

    def start(self) -> "Future[RayPool]":
        with self._lock:
            if self._closed:
                raise Cancelled
            if self._pool is None:
                self._pool = Future()
                threading.Thread(target=self._launch, args=(self._pool,), daemon=True).start()
            return self._pool

    @property
    def pool(self) -> "RayPool | None":
        """None until Ray is up. Raises if one that is needed could not start."""
        return self._pool.result() if self._pool and self._pool.done() and not self.given_up else None

    def close(self) -> None:
        with self._lock:
            self._closed = True
        if self._pool and not self._pool.exception():
            try:
                self._pool.result().close()
            finally:
                _CONNECTION.close()
