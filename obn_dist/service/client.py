"""The Python client."""

import logging
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Self

from grpc import StatusCode

from obn_dist.errors import InputError
from obn_dist.files import terminal_text
from obn_dist.service import wire
from obn_dist.service.channel import ServerChannel
from obn_dist.service.generated import jobs_pb2 as pb
from obn_dist.service.options import DEFAULT_ADDRESS, Address, find_token
from obn_dist.service.status import JobDetails, JobStatus, ServiceError, State
from obn_dist.service.transfer import Upload, receive_files
from obn_dist.settings import Settings, parse

if TYPE_CHECKING:
    from obn_dist.api.result import GroupResults, Result
    from obn_dist.store.places import Location

logger = logging.getLogger(__name__)

OnStatus = Callable[[JobStatus], None]


class Client:
    """A connection to `obn serve`. Threads may share it.

    Another machine is reached over TLS, unless `trusted_network` is set. `ca_file` is the certificate to
    trust, and turns TLS on for this machine too. `token` defaults to the variable OBN_TOKEN.
    Every call waits up to `reconnect_s` for a server that has gone away. A refusal raises ServiceError,
    an InputError with the gRPC code as `status`.
    """

    def __init__(
        self,
        server: str = DEFAULT_ADDRESS,
        *,
        token: str | None = None,
        ca_file: str | Path | None = None,
        trusted_network: bool = False,
        reconnect_s: float = 600,
    ) -> None:
        token = find_token(None) if token is None else token
        self._channel = ServerChannel(Address.parse(server), token, ca_file, trusted_network, reconnect_s)

    def learn(
        self,
        data: Any,
        out: "Location | None" = None,
        *,
        overwrite: bool = False,
        progress: bool | OnStatus = True,
        **settings: Any,
    ) -> "Result | GroupResults":
        """As `obn_dist.learn`, on the server. Once the result is here, the server's copy is deleted."""
        checked = parse(Settings, settings)
        if out is not None:
            check_destination(out, overwrite, data, checked)
        job_id = self.submit(data, **dict(checked))
        with kept_on_server(job_id):
            self.wait(job_id, progress)
            result = self.result(job_id, out, overwrite=overwrite)
        self.delete(job_id)
        return result

    def submit(
        self,
        data: Any,
        *,
        request_id: str | None = None,
        labels: Mapping[str, str] | None = None,
        time_limit_s: float | None = None,
        **settings: Any,
    ) -> str:
        """Upload a file or a data frame, and return the job's id.

        A repeated `request_id` returns the first job's, and is refused with other data or settings.
        """
        checked = parse(Settings, settings)
        encoded, upload = wire.encode_settings(checked), Upload.of(data, checked.codebook is not None)
        # Without an id, an answer lost in a restart would start the job twice.
        request_id = request_id or str(uuid.uuid4())
        header = {"settings": encoded, "request_id": request_id, "labels": _texts(labels), "time_limit_s": time_limit_s}
        self._channel.greet()
        response = self._channel.persist(lambda: self._channel.call("SubmitJob", upload.parts(**header)))
        for notice in response.notices:
            logger.warning("%s", terminal_text(notice))
        return response.job.id

    def status(self, job_id: str) -> JobStatus:
        return wire.decode_job(self._ask("GetJob", pb.GetJobRequest(id=job_id)).job)

    def details(self, job_id: str) -> JobDetails:
        """The job's settings, the notices from reading its file, and what has happened to it."""
        return wire.decode_details(self._ask("GetJob", pb.GetJobRequest(id=job_id, with_details=True)).details)

    def jobs(
        self,
        page_size: int = 100,
        *,
        states: str | Iterable[str] = (),
        labels: Mapping[str, str] | None = None,
        user: str | None = None,
    ) -> Iterator[JobStatus]:
        """The jobs that you may see, newest first: in any of `states`, and with all `labels` ("" for any value)."""
        try:
            wanted = [wire.encode_state(State(state)) for state in ([states] if isinstance(states, str) else states)]
        except ValueError as error:
            raise InputError(f"{error}. Choose from {', '.join(State)}.") from None
        request = pb.ListJobsRequest(page_size=page_size, states=wanted, labels=_texts(labels), user=user)
        while True:
            page = self._ask("ListJobs", request)
            yield from map(wire.decode_job, page.jobs)
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token

    def watch(self, job_id: str) -> Iterator[JobStatus]:
        """The job's status with its running edges, at each change until it ends."""
        stream: Any = None

        def next_snapshot() -> pb.WatchJobResponse:
            nonlocal stream
            current, stream = stream or self._channel.call("WatchJob", pb.WatchJobRequest(id=job_id)), None
            snapshot = next(current)
            # Kept only if it worked, so that the attempt after an outage calls anew.
            stream = current
            return snapshot

        try:
            while True:
                snapshot = self._channel.persist(next_snapshot)
                yield wire.decode_job(snapshot.job, snapshot.edges)
                if snapshot.job.HasField("end_time"):
                    # Hanging up before the server's last word would count as a broken call there.
                    stream.code()
                    return
        finally:
            if stream:
                stream.cancel()

    def wait(self, job_id: str, progress: bool | OnStatus = False) -> JobStatus:
        """The job's last status, however it ends. `progress` is True for a bar, or a callback."""
        from obn_dist.api.progress import progress_bar

        with progress_bar() if progress is True else nullcontext(progress) as show:
            waiting_for = ""
            for status in self.watch(job_id):
                if progress is True and status.waiting_for not in ("", waiting_for):
                    logger.warning("Job %s is waiting for %s.", job_id, terminal_text(status.waiting_for))
                waiting_for = status.waiting_for
                if show and (progress is not True or status.state is State.RUNNING):
                    show(status)
        return status

    def result(self, job_id: str, out: "Location | None" = None, *, overwrite: bool = False) -> "Result | GroupResults":
        """Wait for a job and return what `learn` would have. With `out`, also write its result folder."""
        from obn_dist.api.result import load
        from obn_dist.store.storage import copy_result

        status = self.wait(job_id)
        if status.state is not State.SUCCEEDED:
            raise ServiceError(StatusCode.FAILED_PRECONDITION, status.why_no_result())
        with TemporaryDirectory(prefix="obn-download-") as folder:
            request = pb.DownloadResultRequest(id=job_id, as_stored=True)
            self._channel.persist(lambda: receive_files(self._channel.call("DownloadResult", request), Path(folder)))
            result = load(folder)
            if out is not None:
                copy_result(folder, out, overwrite)
        return result

    def retry(self, job_id: str, *, bootstrap: int | None = None, time_limit_s: float | None = None) -> JobStatus:
        """Continue a failed job, or with `bootstrap` extend one that has ended. No replicate is computed twice."""
        if bootstrap is not None:
            bootstrap = parse(Settings, {"bootstrap": bootstrap}).bootstrap
        request = pb.RetryJobRequest(id=job_id, bootstrap=bootstrap, time_limit_s=time_limit_s)
        return wire.decode_job(self._ask("RetryJob", request).job)

    def cancel(self, job_id: str) -> JobStatus:
        """Returns once the job has stopped. One that was being extended goes back to its earlier result."""
        return wire.decode_job(self._ask("CancelJob", pb.CancelJobRequest(id=job_id)).job)

    def delete(self, job_id: str) -> None:
        """Stop the job if it runs, and remove its data and its result from the server."""
        attempts = 0

        def attempt() -> None:
            nonlocal attempts
            attempts += 1
            self._channel.call("DeleteJob", pb.DeleteJobRequest(id=job_id))

        try:
            self._channel.persist(attempt)
        except ServiceError as error:
            # An attempt whose answer was lost may have deleted it.
            if error.status is not StatusCode.NOT_FOUND or attempts == 1:
                raise

    def close(self) -> None:
        self._channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _ask(self, method: str, request: Any) -> Any:
        return self._channel.persist(lambda: self._channel.call(method, request))


def _texts(labels: Mapping[str, Any] | None) -> dict[str, str]:
    return {str(name): str(value) for name, value in (labels or {}).items()}


def check_destination(out: "Location", overwrite: bool, data: Any, settings: Settings) -> None:
    """Refuse before the upload a folder that would refuse the result."""
    from obn_dist.store.ownership import check_out
    from obn_dist.store.places import place_of

    check_out(out, overwrite)
    if not overwrite and place_of(out).names():
        from obn_dist.api.job import prepare

        check_out(out, wanted=prepare(data, settings).identity)


@contextmanager
def kept_on_server(job_id: str) -> Iterator[None]:
    """Whoever stops waiting, or cannot store a result, should know that the work is not lost."""
    try:
        yield
    except (KeyboardInterrupt, InputError, OSError) as error:
        if getattr(error, "status", StatusCode.UNAVAILABLE) is StatusCode.UNAVAILABLE:
            logger.warning("Job %s stays on the server. Watch, fetch or delete it with 'obn jobs'.", job_id)
        raise
