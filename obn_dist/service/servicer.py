"""The calls of proto/obn/v1/jobs.proto: decode, call, encode."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from grpc import StatusCode
from grpc.aio import ServicerContext

from obn_dist.errors import InputError
from obn_dist.files import is_disk_full
from obn_dist.service import first_release, wire
from obn_dist.service.generated import jobs_pb2 as pb
from obn_dist.service.generated.jobs_pb2_grpc import JobServiceServicer
from obn_dist.service.intake import Intake, Parts
from obn_dist.service.jobs import Jobs
from obn_dist.service.metrics import Metrics
from obn_dist.service.options import CHUNK_BYTES
from obn_dist.service.status import JobDetails, JobStatus, ServiceError, State
from obn_dist.service.store import Record
from obn_dist.service.users import User
from obn_dist.settings import stored_settings

logger = logging.getLogger(__name__)

DEFAULT_PAGE = 100
LARGEST_PAGE = 500
DISK_FULL = "The server's disk is full. Delete finished jobs or free some space, then try again."


def _refusal(error: Exception) -> tuple[StatusCode, str]:
    if isinstance(error, ServiceError):
        return error.status, str(error)
    if is_disk_full(error):
        return StatusCode.RESOURCE_EXHAUSTED, DISK_FULL
    if isinstance(error, InputError):
        return StatusCode.INVALID_ARGUMENT, str(error)
    logger.error("A call failed.", exc_info=error)
    return StatusCode.INTERNAL, "The server met an unexpected error. Its log has the details."


class Servicer(JobServiceServicer):
    def __init__(self, jobs: Jobs, intake: Intake, metrics: Metrics, admit: Callable[[ServicerContext], User]) -> None:
        self._admit = admit
        self._jobs = jobs
        self._intake = intake
        self._metrics = metrics

    @asynccontextmanager
    async def _answering(self, method: str, context: ServicerContext) -> AsyncIterator[User]:
        started, status = time.monotonic(), StatusCode.CANCELLED
        try:
            yield self._admit(context)
            status = StatusCode.OK
        except Exception as error:
            status, message = _refusal(error)
            await context.abort(status, wire.shorten(message))
        finally:
            self._metrics.calls.labels(method, status.name).observe(time.monotonic() - started)

    def _encode(self, record: Record) -> pb.Job:
        return wire.encode_job(self._jobs.status(record))

    async def SubmitJob(self, request_iterator: Parts, context: ServicerContext) -> pb.SubmitJobResponse:
        async with self._answering("SubmitJob", context) as user:
            record = await self._intake.submit(user, aiter(request_iterator))
            return pb.SubmitJobResponse(job=self._encode(record), notices=record.notices)

    async def GetJob(self, request: pb.GetJobRequest, context: ServicerContext) -> pb.GetJobResponse:
        async with self._answering("GetJob", context) as user:
            record = self._jobs.record(user, request.id)
            details = await asyncio.to_thread(_details, record) if request.with_details else None
            return pb.GetJobResponse(job=self._encode(record), details=details)

    async def ListJobs(self, request: pb.ListJobsRequest, context: ServicerContext) -> pb.ListJobsResponse:
        async with self._answering("ListJobs", context) as user:
            token = request.page_token
            if request.page_size < 0:
                raise InputError("page_size is negative. Leave it out, or give a positive number.")
            if token and not (token.isdecimal() and len(token) < 20):
                raise InputError("page_token is not valid. Pass next_page_token as it was returned.")
            size = min(request.page_size or DEFAULT_PAGE, LARGEST_PAGE)
            records = self._jobs.page(user, size + 1, int(token) if token else None, _filter(request))
            return pb.ListJobsResponse(
                jobs=[wire.encode_job(record.status) for record in records[:size]],
                next_page_token=str(records[size - 1].number) if len(records) > size else "",
            )

    async def WatchJob(self, request: pb.WatchJobRequest, context: ServicerContext) -> None:
        async with self._answering("WatchJob", context) as user:
            async for status in self._jobs.watch(self._jobs.record(user, request.id)):
                # A watch may outlast its caller's token, or their right to see all jobs.
                if not self._admit(context).may_see(status.user):
                    raise ServiceError(StatusCode.PERMISSION_DENIED, "You are no longer an administrator.")
                await context.write(wire.encode_snapshot(status))

    async def RetryJob(self, request: pb.RetryJobRequest, context: ServicerContext) -> pb.RetryJobResponse:
        async with self._answering("RetryJob", context) as user:
            record = self._jobs.record(user, request.id)
            await self._jobs.detach(self._intake.retry(user, record, request))
            return pb.RetryJobResponse(job=self._encode(record))

    async def CancelJob(self, request: pb.CancelJobRequest, context: ServicerContext) -> pb.CancelJobResponse:
        async with self._answering("CancelJob", context) as user:
            record = self._jobs.record(user, request.id)
            await self._jobs.cancel(record, user)
            return pb.CancelJobResponse(job=self._encode(record))

    async def DeleteJob(self, request: pb.DeleteJobRequest, context: ServicerContext) -> pb.DeleteJobResponse:
        async with self._answering("DeleteJob", context) as user:
            await self._jobs.detach(self._jobs.delete(self._jobs.record(user, request.id), user))
            return pb.DeleteJobResponse()

    async def DownloadResult(self, request: pb.DownloadResultRequest, context: ServicerContext) -> None:
        async with self._answering("DownloadResult", context) as user:
            record = self._jobs.record(user, request.id)
            status, folder = record.status, self._jobs.store.folder(record.status.id)
            if status.state is not State.SUCCEEDED:
                raise ServiceError(StatusCode.FAILED_PRECONDITION, status.why_no_result())
            logger.info("Job %s is being fetched by %s.", status.id, user)
            try:
                files = await asyncio.to_thread(_files, folder.result)
                for name in request.paths or files:
                    if name not in files:
                        raise ServiceError(
                            StatusCode.NOT_FOUND,
                            f"The result has no file {name[:200]!r}. Leave out 'paths' to get all files.",
                        )
                    await _send_file(name, await asyncio.to_thread(_open, files[name], request.as_stored), context)
            finally:
                # Either would otherwise pass for a result, with fewer files or with those of two.
                if not folder.path.exists():
                    raise ServiceError(StatusCode.NOT_FOUND, f"Job {status.id} has been deleted.")
                if record.status.ended != status.ended:
                    raise ServiceError(StatusCode.ABORTED, f"Job {status.id} has been extended. Fetch it again.")


def _details(record: Record) -> pb.JobDetails:
    settings = stored_settings(record.settings) if record.settings else None
    return wire.encode_details(JobDetails(settings, record.notices, record.events))


def _filter(request: pb.ListJobsRequest) -> Callable[[JobStatus], bool]:
    states, labels = set(request.states), dict(request.labels)
    user = request.user if request.HasField("user") else None
    return lambda status: (
        (not states or wire.encode_state(status.state) in states)
        and user in (None, status.user)
        and all(name in status.labels and value in ("", status.labels[name]) for name, value in labels.items())
    )


def _files(folder: Path) -> dict[str, Path]:
    return {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*")) if path.is_file()}


def _open(path: Path, as_stored: bool) -> BinaryIO:
    if path.name == "summary.json" and not as_stored:
        return BytesIO(first_release.in_format_1(path.read_bytes()))
    return path.open("rb")


async def _send_file(name: str, file: BinaryIO, context: ServicerContext) -> None:
    with file:
        while True:
            chunk = await asyncio.to_thread(file.read, CHUNK_BYTES)
            await context.write(pb.DownloadResultResponse(path=name, chunk=chunk))
            if len(chunk) < CHUNK_BYTES:
                return
