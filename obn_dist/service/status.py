"""A job as the server records it and a client sees it, and the error that crosses the wire."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple

from obn_dist.errors import InputError

if TYPE_CHECKING:
    from grpc import StatusCode


class State(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"


class RunningEdge(NamedTuple):
    group: str | None
    source: str
    target: str
    probability: float


@dataclass(frozen=True, slots=True)
class JobStatus:
    id: str
    request_id: str
    file_name: str
    created: datetime
    state: State = State.QUEUED
    done: int = 0
    total: int = 0
    error: str = ""
    ended: datetime | None = None
    edges: tuple[RunningEdge, ...] = ()
    """The most probable edges so far. Only a watch fills it."""

    @property
    def has_ended(self) -> bool:
        return self.ended is not None

    def why_no_result(self) -> str:
        if self.state is State.FAILED:
            return f"Job {self.id} failed: {self.error}"
        if self.state is State.CANCELLED:
            return f"Job {self.id} was cancelled, so it has no result. Submit it again."
        return f"Job {self.id} is still {self.state}. Wait for it with 'obn jobs watch {self.id}'."


class ServiceError(InputError):
    """A call that the server refused or could not answer. `status` is its gRPC status code."""

    def __init__(self, status: "StatusCode", message: str) -> None:
        super().__init__(message)
        self.status = status
