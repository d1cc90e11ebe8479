"""From a request for work to an accepted job, or to a refusal that leaves nothing behind."""

import asyncio
import errno
import hashlib
import logging
import math
import secrets
from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from datetime import UTC, datetime

from grpc import StatusCode

from obn_dist.errors import InputError
from obn_dist.service import first_release, wire
from obn_dist.service.generated import jobs_pb2 as pb
from obn_dist.service.jobs import Jobs
from obn_dist.service.options import LONGEST_LABEL, MOST_LABELS, Limits
from obn_dist.service.status import JobStatus, ServiceError, State
from obn_dist.service.store import JobFolder, Record
from obn_dist.service.supervisor import Reply, Supervisor
from obn_dist.service.users import User
from obn_dist.settings import Settings, stored_settings, validate

logger = logging.getLogger(__name__)

LONGEST_REQUEST_ID = 128
LONGEST_FILE_NAME_BYTES = 255
LEAST_BYTES_PER_TIMEOUT = 64_000
READY_WAIT_S = 120
LONGEST_CHECK_S = 900
PARALLEL_CHECKS, PARALLEL_CHECKS_OF_A_USER = 4, 2
"""A check holds its whole file in memory."""

Parts = AsyncIterator[pb.SubmitJobRequest]


def _exhausted(message: str) -> ServiceError:
    return ServiceError(StatusCode.RESOURCE_EXHAUSTED, message)


def _time_limit(seconds: float) -> float | None:
    if not 0 <= seconds < math.inf:
        raise InputError("The time limit must be a positive number of seconds, or 0 for none.")
    return seconds or None


def _check_header(header: pb.SubmitJobHeader) -> None:
    name = header.file_name
    is_plain = name.strip(".") and not set(name) & set("/\\") and min(name) >= " "
    if not is_plain or len(name.encode()) > LONGEST_FILE_NAME_BYTES:
        raise InputError("file_name must be a file's name without folders, such as 'wave1.csv'.")
    if len(header.request_id) > LONGEST_REQUEST_ID:
        raise InputError(f"request_id has over {LONGEST_REQUEST_ID} characters. Use a UUID.")
    too_long = any(len(text) > LONGEST_LABEL for label in header.labels.items() for text in label)
    if too_long or len(header.labels) > MOST_LABELS or any(not name or "=" in name for name in header.labels):
        raise InputError(
            f"A job may have {MOST_LABELS} labels, each a name without '=' and a value, "
            f"of at most {LONGEST_LABEL} characters. Write one as --label wave=2."
        )


def _same_request(earlier: Record, settings: Settings, data_sha256: str) -> Record:
    if not (earlier.has_upload and earlier.settings):
        difference = "data that the server no longer has to compare"
    elif changed := [name for name, value in stored_settings(earlier.settings) if value != getattr(settings, name)]:
        difference = f"other settings ({', '.join(changed)})"
    elif earlier.data_sha256 != data_sha256:
        difference = "other data"
    else:
        return earlier
    raise ServiceError(
        StatusCode.ALREADY_EXISTS,
        f"The request id {earlier.status.request_id!r} belongs to job {earlier.status.id}, which has {difference}. "
        "Choose another --request-id, or delete that job.",
    )


class Intake:
    def __init__(self, jobs: Jobs, supervisor: Supervisor, limits: Limits) -> None:
        self.bytes_received = 0
        self._jobs = jobs
        self._supervisor = supervisor
        self._limits = limits
        self._checks = asyncio.Semaphore(PARALLEL_CHECKS)
        self._checks_of: dict[str, asyncio.Semaphore] = defaultdict(
            lambda: asyncio.Semaphore(PARALLEL_CHECKS_OF_A_USER)
        )
        self._arriving: dict[str, Record] = {}

    async def submit(self, user: User, parts: Parts) -> Record:
        first = await self._next(parts, self._deadline())
        if first is None or not first.HasField("header"):
            raise InputError("An upload starts with a header. Send the header, then the chunks.")
        header = first.header
        _check_header(header)
        if header.size_bytes > self._limits.max_upload_mb * 1e6:
            raise _exhausted(
                f"{header.file_name} has {header.size_bytes / 1e6:,.1f} MB, over this server's limit of "
                f"{self._limits.max_upload_mb:g} MB. Compress it, leave out columns, or raise --max-upload-mb."
            )
        settings = await asyncio.to_thread(wire.decode_settings, first_release.as_meant(header.settings))
        if earlier := self._jobs.requested(user.name, header.request_id):
            return _same_request(earlier, settings, await self._receive(parts, header.size_bytes, len))

        status = JobStatus(
            secrets.token_hex(8),
            header.request_id,
            header.file_name,
            datetime.now(UTC),
            user=user.name,
            labels=dict(header.labels),
        )
        record = Record(status, settings.model_dump(mode="json"), time_limit_s=_time_limit(header.time_limit_s))
        record.stored_bytes = max(header.size_bytes, 0)
        self._check_room(user, record.stored_bytes)
        folder = self._jobs.store.folder(status.id)
        self._arriving[status.id] = record
        try:
            await self._await_runner()
            folder.upload.mkdir(parents=True)
            with (folder.upload / header.file_name).open("wb") as file:
                record.data_sha256 = await self._receive(parts, header.size_bytes, file.write)
            await self._check_content(user, record, folder)
        except BaseException:
            await self._jobs.detach(self._release(status.id, folder))
            raise
        accepted = await self._jobs.detach(self._hand_over(user, record, folder))
        return record if accepted is record else _same_request(accepted, settings, record.data_sha256)

    async def retry(self, user: User, record: Record, request: pb.RetryJobRequest) -> None:
        status, asked = record.status, request.bootstrap if request.HasField("bootstrap") else None

        def refusal(why: str) -> ServiceError:
            return ServiceError(StatusCode.FAILED_PRECONDITION, f"Job {status.id} {why}")

        if status.state is State.CANCELLED:
            raise refusal("was cancelled, which removed its data. Submit it again.")
        is_unchanged = asked is None or (record.settings and asked == record.bootstrap)
        if is_unchanged and status.state is not State.FAILED:
            return
        if not status.has_ended:
            raise refusal(f"is still {status.state}. Extend it once it has ended.")
        if not record.has_upload:
            raise refusal("ended under a release that did not keep its data. Submit it again.")
        bootstrap = record.bootstrap if asked is None else validate(Settings, {"bootstrap": asked}).bootstrap
        if bootstrap < (record.finished_bootstrap or 0):
            raise refusal(f"has finished {record.finished_bootstrap:,} resamples. --bootstrap is the new total.")
        self._check_size(record.reopened(bootstrap).size)
        self._check_room(user, 0)
        time_limit_s = _time_limit(request.time_limit_s) if request.HasField("time_limit_s") else record.time_limit_s
        await self._jobs.reopen(record, user, bootstrap, time_limit_s)

    async def _hand_over(self, user: User, record: Record, folder: JobFolder) -> Record:
        accepted = None
        try:
            await asyncio.to_thread(folder.flush)
            accepted = await self._jobs.accept(record, user)
            return accepted
        finally:
            await self._release(record.status.id, None if accepted is record else folder)

    async def _release(self, job_id: str, unwanted: JobFolder | None) -> None:
        del self._arriving[job_id]
        if unwanted:
            await asyncio.to_thread(unwanted.remove)

    def _check_room(self, user: User, more_bytes: int) -> None:
        limits = self._limits
        if self._jobs.unfinished + len(self._arriving) >= limits.max_queue:
            raise _exhausted(
                f"The server's queue is full ({limits.max_queue} unfinished jobs). "
                "Try again later, or raise --max-queue."
            )
        if not user.name:
            return
        own = [r for r in (*self._jobs.records(), *self._arriving.values()) if r.status.user == user.name]
        most_jobs = user.rights.max_user_queue or limits.max_user_queue
        if sum(not record.status.has_ended for record in own) >= most_jobs:
            raise _exhausted(f"You have your limit of {most_jobs} unfinished jobs. Try again when one has ended.")
        stored_mb = sum(record.stored_bytes for record in own) / 1e6
        most_mb = user.rights.max_user_mb or limits.max_user_mb
        if stored_mb + more_bytes / 1e6 > most_mb:
            raise _exhausted(
                f"Your jobs hold {stored_mb:,.1f} MB, and this one would pass your limit of {most_mb:g} MB. "
                "Fetch finished jobs, and remove them with 'obn jobs delete'."
            )

    def _check_size(self, size: float) -> None:
        if size > self._limits.max_job_size:
            raise _exhausted(
                f"The job's size, rows × items × (bootstrap + 1) × restarts, is {size:.2g}, over "
                f"this server's limit of {self._limits.max_job_size:.2g}. "
                "Lower --bootstrap or --restarts, or raise --max-job-size."
            )

    async def _await_runner(self) -> None:
        try:
            await asyncio.wait_for(self._supervisor.ready.wait(), READY_WAIT_S)
        except TimeoutError:
            raise ServiceError(
                StatusCode.UNAVAILABLE, "The server has no Ray cluster at present. Its log says why."
            ) from None

    def _deadline(self) -> float:
        return asyncio.get_running_loop().time() + self._limits.upload_timeout_s

    async def _next(self, parts: Parts, deadline: float) -> pb.SubmitJobRequest | None:
        try:
            async with asyncio.timeout_at(deadline):
                return await anext(parts, None)
        except TimeoutError:
            raise ServiceError(
                StatusCode.DEADLINE_EXCEEDED,
                f"The upload all but stalled for {self._limits.upload_timeout_s:g} s. Submit the job again.",
            ) from None

    async def _receive(self, parts: Parts, announced: int, write: Callable[[bytes], int]) -> str:
        """Gives the content's SHA-256. Only real progress earns more time, so a trickle cannot hold a place."""
        digest = hashlib.sha256()

        def take(chunk: bytes) -> None:
            digest.update(chunk)
            write(chunk)

        received, credited, deadline = 0, 0, self._deadline()
        while received <= announced and (part := await self._next(parts, deadline)) is not None:
            if part.HasField("header"):
                raise InputError("An upload has one header. Send only chunks after it.")
            chunk = part.chunk
            received += len(chunk)
            self.bytes_received += len(chunk)
            await asyncio.to_thread(take, chunk)
            if received - credited >= LEAST_BYTES_PER_TIMEOUT:
                credited, deadline = received, self._deadline()
        if received != announced:
            raise InputError(
                f"size_bytes announced {announced:,} bytes, but {received:,} arrived. "
                "Give the file's exact size, and send all of it."
            )
        return digest.hexdigest()

    async def _read(self, record: Record, folder: JobFolder) -> Reply:
        try:
            async with asyncio.timeout(LONGEST_CHECK_S):
                return await self._supervisor.ask("check", record, folder)
        except TimeoutError:
            return {"event": "refused", "message": f"Reading the file took over {LONGEST_CHECK_S} s. Is it damaged?"}

    async def _check_content(self, user: User, record: Record, folder: JobFolder) -> None:
        async with self._checks_of[user.name], self._checks:
            reply = await self._read(record, folder)
            if reply["event"] == "crashed":
                # Once may be the machine's doing.
                reply = await self._read(record, folder)
        match reply:
            case {"event": "refused", "message": message}:
                raise InputError(message)
            case {"event": "disk full"}:
                raise OSError(errno.ENOSPC, "The disk is full")
            case {"event": "stopped"}:
                raise ServiceError(StatusCode.UNAVAILABLE, "The server is restarting its runner. Try again.")
            case {"event": "crashed", "message": message}:
                logger.warning("An upload from %s crashed its reader. %s", user, message)
                raise InputError(
                    f"Reading {record.status.file_name} failed. {message} The file is damaged, or too large for the "
                    "server's memory. Save it again from the program that made it."
                )
        self._check_size(reply["size"])
        record.size, record.notices = reply["size"], tuple(reply["notices"])
