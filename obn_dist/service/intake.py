"""From an upload stream to an accepted job, or to a refusal that leaves nothing behind."""

import asyncio
import secrets
from collections.abc import AsyncIterator
from datetime import UTC, datetime
from pathlib import Path

from grpc import StatusCode

from obn_dist.errors import InputError
from obn_dist.service import wire
from obn_dist.service.generated import jobs_pb2 as pb
from obn_dist.service.jobs import DISK_FULL, Jobs
from obn_dist.service.options import Limits
from obn_dist.service.status import JobStatus, ServiceError
from obn_dist.service.store import JobFolder
from obn_dist.service.supervisor import Supervisor

LONGEST_REQUEST_ID = 128
LONGEST_FILE_NAME_BYTES = 255
READY_WAIT_S = 120
PARALLEL_CHECKS = 4
"""A check holds its whole file in memory."""

Parts = AsyncIterator[pb.SubmitJobRequest]


class Intake:
    def __init__(self, jobs: Jobs, supervisor: Supervisor, limits: Limits) -> None:
        self.bytes_received = 0
        self._jobs = jobs
        self._supervisor = supervisor
        self._limits = limits
        self._checks = asyncio.Semaphore(PARALLEL_CHECKS)
        self._uploads = 0

    async def submit(self, parts: Parts) -> tuple[JobStatus, list[str]]:
        """The job, and the notices from reading its file."""
        first = await self._next(parts)
        if first is None or not first.HasField("header"):
            raise InputError("An upload starts with a header. Send the header, then the chunks.")
        header = first.header
        if earlier := self._jobs.requested(header.request_id):
            return earlier, []
        self._check_header(header)
        status = JobStatus(secrets.token_hex(8), header.request_id, header.file_name, datetime.now(UTC))
        folder = self._jobs.store.folder(status.id)
        self._uploads += 1
        try:
            settings = await asyncio.to_thread(wire.decode_settings, header.settings)
            await self._await_runner()
            folder.upload.mkdir(parents=True)
            folder.settings.write_text(settings.model_dump_json(), encoding="utf-8")
            await self._receive(parts, folder.upload / header.file_name, header.size_bytes)
            size, notices = await self._check_content(folder, header.file_name)
        except BaseException:
            await self._jobs.detach(self._release(folder))
            raise
        return await self._jobs.detach(self._hand_over(status, size, folder)), notices

    async def _hand_over(self, status: JobStatus, size: float, folder: JobFolder) -> JobStatus:
        accepted = None
        try:
            await asyncio.to_thread(folder.flush)
            accepted = await self._jobs.accept(status, size)
            return accepted
        finally:
            await self._release(None if accepted is status else folder)

    async def _release(self, unwanted: JobFolder | None) -> None:
        self._uploads -= 1
        if unwanted:
            await asyncio.to_thread(unwanted.remove)

    def _check_header(self, header: pb.SubmitJobHeader) -> None:
        name, limits = header.file_name, self._limits
        is_plain = name.strip(".") and not set(name) & set("/\\") and min(name) >= " "
        if not is_plain or len(name.encode()) > LONGEST_FILE_NAME_BYTES:
            raise InputError("file_name must be a file's name without folders, such as 'wave1.csv'.")
        if len(header.request_id) > LONGEST_REQUEST_ID:
            raise InputError(f"request_id has over {LONGEST_REQUEST_ID} characters. Use a UUID.")
        if header.size_bytes > limits.max_upload_mb * 1e6:
            raise ServiceError(
                StatusCode.RESOURCE_EXHAUSTED,
                f"{name} has {header.size_bytes / 1e6:,.1f} MB, over this server's limit of "
                f"{limits.max_upload_mb:g} MB. Compress it, leave out columns, or raise --max-upload-mb.",
            )
        if self._jobs.unfinished + self._uploads >= limits.max_queue:
            raise ServiceError(
                StatusCode.RESOURCE_EXHAUSTED,
                f"The server's queue is full ({limits.max_queue} unfinished jobs). "
                "Try again later, or raise --max-queue.",
            )

    async def _await_runner(self) -> None:
        try:
            await asyncio.wait_for(self._supervisor.ready.wait(), READY_WAIT_S)
        except TimeoutError:
            raise ServiceError(
                StatusCode.UNAVAILABLE, "The server has no Ray cluster at present. Its log says why."
            ) from None

    async def _next(self, parts: Parts) -> pb.SubmitJobRequest | None:
        try:
            async with asyncio.timeout(self._limits.upload_timeout_s):
                return await anext(parts, None)
        except TimeoutError:
            raise ServiceError(
                StatusCode.DEADLINE_EXCEEDED,
                f"The upload was silent for {self._limits.upload_timeout_s:g} s. Submit the job again.",
            ) from None

    async def _receive(self, parts: Parts, path: Path, announced: int) -> None:
        received = 0
        with path.open("wb") as file:
            while received <= announced and (part := await self._next(parts)) is not None:
                if part.HasField("header"):
                    raise InputError("An upload has one header. Send only chunks after it.")
                chunk = part.chunk
                received += len(chunk)
                self.bytes_received += len(chunk)
                await asyncio.to_thread(file.write, chunk)
        if received != announced:
            raise InputError(
                f"size_bytes announced {announced:,} bytes, but {received:,} arrived. "
                "Give the file's exact size, and send all of it."
            )

    async def _check_content(self, folder: JobFolder, file_name: str) -> tuple[float, list[str]]:
        async with self._checks:
            answer = await self._supervisor.ask("check", folder, file_name)
        if answer["event"] == "refused":
            raise InputError(answer["message"])
        if answer["event"] == "disk full":
            raise ServiceError(StatusCode.RESOURCE_EXHAUSTED, DISK_FULL)
        if answer["event"] == "stopped":
            raise ServiceError(StatusCode.UNAVAILABLE, "The server is restarting its runner. Try again.")
        if answer["event"] == "crashed":
            raise ServiceError(
                StatusCode.INTERNAL,
                f"The server failed while reading {file_name}. {answer['message']} "
                "Check the file with 'obn inspect'; the server's log has the details.",
            )
        if answer["size"] > self._limits.max_job_size:
            raise ServiceError(
                StatusCode.RESOURCE_EXHAUSTED,
                f"The job's size, rows × items × (bootstrap + 1) × restarts, is {answer['size']:.2g}, over "
                f"this server's limit of {self._limits.max_job_size:.2g}. "
                "Lower --bootstrap or --restarts, or raise --max-job-size.",
            )
        return answer["size"], answer["notices"]
