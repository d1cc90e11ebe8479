"""A job as the server records it and a client sees it, and the error that crosses the wire."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple

from obn_dist.errors import InputError

if TYPE_CHECKING:
    from grpc import StatusCode

    from obn_dist.settings import Settings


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
    user: str = ""
    labels: dict[str, str] = field(default_factory=dict, hash=False)
    queue_position: int = 0
    """Among its user's waiting jobs of about the same cost, from 1. A listing leaves it at 0."""
    waiting_for: str = ""

    @property
    def has_ended(self) -> bool:
        return self.ended is not None

    def why_no_result(self) -> str:
        if self.state is State.FAILED:
            return f"Job {self.id} failed: {self.error} 'obn jobs retry {self.id}' continues it."
        if self.state is State.CANCELLED:
            return f"Job {self.id} was cancelled, so it has no result. Submit it again."
        return f"Job {self.id} is still {self.state}. Wait for it with 'obn jobs watch {self.id}'."


class JobEvent(NamedTuple):
    time: datetime
    text: str


@dataclass(frozen=True)
class JobDetails:
    settings: "Settings | None"
    """None if the job ended without a result under release 0.1.0."""
    notices: tuple[str, ...]
    events: tuple[JobEvent, ...]


class ServiceError(InputError):
    """A call that the server refused or could not answer. `status` is its gRPC status code."""

    def __init__(self, status: "StatusCode", message: str) -> None:
        super().__init__(message)
        self.status = status
