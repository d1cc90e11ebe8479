"""The calls of proto/obn/v1/jobs.proto: decode, call, encode."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path

from grpc import StatusCode
from grpc.aio import ServicerContext

from obn_dist.errors import InputError
from obn_dist.service import wire
from obn_dist.service.generated import jobs_pb2 as pb
from obn_dist.service.generated.jobs_pb2_grpc import JobServiceServicer
from obn_dist.service.intake import Intake, Parts
from obn_dist.service.jobs import DISK_FULL, Jobs
from obn_dist.service.metrics import Metrics
from obn_dist.service.options import CHUNK_BYTES
from obn_dist.service.status import ServiceError, State
from obn_dist.service.store import is_disk_full

logger = logging.getLogger(__name__)

DEFAULT_PAGE = 100
LARGEST_PAGE = 500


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
    def __init__(self, jobs: Jobs, intake: Intake, metrics: Metrics, admit: Callable[[str], None]) -> None:
        """`admit` gets each caller's address, and raises to turn it away."""
        self._admit = admit
        self._jobs = jobs
        self._intake = intake
        self._metrics = metrics

    @asynccontextmanager
    async def _answering(self, method: str, context: ServicerContext) -> AsyncIterator[None]:
        started, status = time.monotonic(), StatusCode.CANCELLED
        try:
            self._admit(context.peer())
            yield
            status = StatusCode.OK
        except Exception as error:
            status, message = _refusal(error)
            await context.abort(status, wire.shorten(message))
        finally:
            self._metrics.calls.labels(method, status.name).observe(time.monotonic() - started)

    async def SubmitJob(self, request_iterator: Parts, context: ServicerContext) -> pb.SubmitJobResponse:
        async with self._answering("SubmitJob", context):
            status, notices = await self._intake.submit(aiter(request_iterator))
            return pb.SubmitJobResponse(job=wire.encode_job(status), notices=notices)

    async def GetJob(self, request: pb.GetJobRequest, context: ServicerContext) -> pb.GetJobResponse:
        async with self._answering("GetJob", context):
            return pb.GetJobResponse(job=wire.encode_job(self._jobs.status(request.id)))

    async def ListJobs(self, request: pb.ListJobsRequest, context: ServicerContext) -> pb.ListJobsResponse:
        async with self._answering("ListJobs", context):
            token = request.page_token
            if request.page_size < 0:
                raise InputError("page_size is negative. Leave it out, or give a positive number.")
            if token and not (token.isdecimal() and len(token) < 20):
                raise InputError("page_token is not valid. Pass next_page_token as it was returned.")
            size = min(request.page_size or DEFAULT_PAGE, LARGEST_PAGE)
            records = self._jobs.page(size + 1, int(token) if token else None)
            return pb.ListJobsResponse(
                jobs=[wire.encode_job(record.status) for record in records[:size]],
                next_page_token=str(records[size - 1].number) if len(records) > size else "",
            )

    async def WatchJob(self, request: pb.WatchJobRequest, context: ServicerContext) -> None:
        async with self._answering("WatchJob", context):
            async for status in self._jobs.watch(request.id):
                await context.write(wire.encode_snapshot(status))

    async def CancelJob(self, request: pb.CancelJobRequest, context: ServicerContext) -> pb.CancelJobResponse:
        async with self._answering("CancelJob", context):
            return pb.CancelJobResponse(job=wire.encode_job(await self._jobs.cancel(request.id)))

    async def DeleteJob(self, request: pb.DeleteJobRequest, context: ServicerContext) -> pb.DeleteJobResponse:
        async with self._answering("DeleteJob", context):
            await self._jobs.detach(self._jobs.delete(request.id))
            return pb.DeleteJobResponse()

    async def DownloadResult(self, request: pb.DownloadResultRequest, context: ServicerContext) -> None:
        async with self._answering("DownloadResult", context):
            status = self._jobs.status(request.id)
            if status.state is not State.SUCCEEDED:
                raise ServiceError(StatusCode.FAILED_PRECONDITION, status.why_no_result())
            try:
                files = await asyncio.to_thread(_files, self._jobs.store.folder(status.id).result)
                for name in request.paths or files:
                    if name not in files:
                        raise ServiceError(
                            StatusCode.NOT_FOUND,
                            f"The result has no file {name[:200]!r}. Leave out 'paths' to get all files.",
                        )
                    await _send_file(name, files[name], context)
            finally:
                # A deletion under way would otherwise pass for a result with fewer files.
                if not self._jobs.store.folder(status.id).path.exists():
                    raise ServiceError(StatusCode.NOT_FOUND, f"Job {status.id} has been deleted.")


def _files(folder: Path) -> dict[str, Path]:
    return {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*")) if path.is_file()}


async def _send_file(name: str, path: Path, context: ServicerContext) -> None:
    with path.open("rb") as file:
        while True:
            chunk = await asyncio.to_thread(file.read, CHUNK_BYTES)
            await context.write(pb.DownloadResultResponse(path=name, chunk=chunk))
            if len(chunk) < CHUNK_BYTES:
                return
