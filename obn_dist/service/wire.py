"""Between the package's own objects and the messages of proto/obn/v1/jobs.proto."""

import string
from collections.abc import Iterable
from datetime import UTC
from typing import Any
from urllib.parse import quote

from obn_dist.codebook import codebook_text, parse_codebook
from obn_dist.service.generated import jobs_pb2 as pb
from obn_dist.service.status import JobDetails, JobEvent, JobStatus, RunningEdge, State
from obn_dist.settings import Settings, validate

LONGEST_MESSAGE_BYTES = 7000
"""Percent-encoded, as gRPC sends it. Past 8 KiB a client reports a broken call instead of the message."""
_STATE_PREFIX = "JOB_STATE_"


def _encode_edges(pairs: Iterable[tuple[str, str]]) -> list[pb.Edge]:
    return [pb.Edge(source=source, target=target) for source, target in pairs]


def _decode_edges(edges: Iterable[pb.Edge]) -> list[tuple[str, str]]:
    return [(edge.source, edge.target) for edge in edges]


def encode_settings(settings: Settings) -> pb.Settings:
    fields: dict[str, Any] = dict(settings) | {"traits": str(settings.traits)}
    if settings.codebook is not None:
        fields["codebook"] = codebook_text(settings.codebook)
    if settings.constraints is not None:
        fields["constraints"] = pb.Constraints(
            ordering=[pb.Tier(items=tier) for tier in settings.constraints.ordering],
            forbidden=_encode_edges(settings.constraints.forbidden),
            required=_encode_edges(settings.constraints.required),
        )
    if settings.graph is not None:
        fields["graph"] = pb.Graph(edges=_encode_edges(settings.graph))
    return pb.Settings(**fields)


def decode_settings(message: pb.Settings) -> Settings:
    """Nothing in a message is ever taken for a path."""
    fields: dict[str, Any] = {field.name: value for field, value in message.ListFields()}
    fields |= {name: list(getattr(message, name)) for name in ("columns", "covariates", "missing_codes")}
    if message.HasField("codebook"):
        fields["codebook"] = parse_codebook(message.codebook)
    if message.HasField("constraints"):
        fields["constraints"] = {
            "ordering": [list(tier.items) for tier in message.constraints.ordering],
            "forbidden": _decode_edges(message.constraints.forbidden),
            "required": _decode_edges(message.constraints.required),
        }
    if message.HasField("graph"):
        fields["graph"] = _decode_edges(message.graph.edges)
    return validate(Settings, fields)


def encode_state(state: State) -> "pb.JobState":
    return getattr(pb, _STATE_PREFIX + state.name)


def encode_job(status: JobStatus) -> pb.Job:
    return pb.Job(
        id=status.id,
        request_id=status.request_id,
        file_name=status.file_name,
        state=encode_state(status.state),
        done=status.done,
        total=status.total,
        error=shorten(status.error),
        create_time=status.created,
        end_time=status.ended,
        user=status.user,
        labels=status.labels,
        queue_position=status.queue_position,
        waiting_for=status.waiting_for,
    )


def decode_job(job: pb.Job, edges: Iterable[pb.EdgeProbability] = ()) -> JobStatus:
    return JobStatus(
        id=job.id,
        request_id=job.request_id,
        file_name=job.file_name,
        state=State[pb.JobState.Name(job.state).removeprefix(_STATE_PREFIX)],
        done=job.done,
        total=job.total,
        error=job.error,
        created=job.create_time.ToDatetime(UTC),
        ended=job.end_time.ToDatetime(UTC) if job.HasField("end_time") else None,
        edges=tuple(RunningEdge(edge.group or None, edge.source, edge.target, edge.probability) for edge in edges),
        user=job.user,
        labels=dict(sorted(job.labels.items())),
        queue_position=job.queue_position,
        waiting_for=job.waiting_for,
    )


def encode_details(details: JobDetails) -> pb.JobDetails:
    return pb.JobDetails(
        settings=encode_settings(details.settings) if details.settings else None,
        notices=details.notices,
        events=[pb.JobEvent(time=event.time, text=shorten(event.text)) for event in details.events],
    )


def decode_details(message: pb.JobDetails) -> JobDetails:
    return JobDetails(
        decode_settings(message.settings) if message.HasField("settings") else None,
        tuple(message.notices),
        tuple(JobEvent(event.time.ToDatetime(UTC), event.text) for event in message.events),
    )


def encode_snapshot(status: JobStatus) -> pb.WatchJobResponse:
    edges = [pb.EdgeProbability(**edge._asdict()) for edge in status.edges]
    return pb.WatchJobResponse(job=encode_job(status), edges=edges)


def shorten(message: str) -> str:
    """The middle goes first, since a message starts with the cause and ends with the remedy."""
    short, kept = message, LONGEST_MESSAGE_BYTES // 2
    while len(quote(short, safe=string.punctuation.replace("%", " "))) > LONGEST_MESSAGE_BYTES:
        kept = kept * 9 // 10
        short = f"{message[:kept]} [...] {message[-kept:]}"
    return short
