"""A real `obn serve` process on loopback, for the tests, the verification and the benchmark."""

import os
import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import grpc
import pandas as pd
import psutil
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from obn_dist import Client
from obn_dist.service.generated import jobs_pb2 as pb
from obn_dist.service.generated.jobs_pb2_grpc import JobServiceStub
from obn_dist.service.status import ServiceError
from obn_dist.service.users import Rights, editing_accounts, new_account
from tests.runs import assert_same_replicates

ROOT = Path(__file__).parents[2]
OBN = [sys.executable, "-m", "obn_dist"]
PATIENCE_S = 300
"""Only against hanging. It allows for a first compile on a busy machine."""
ENDLESS = {"bootstrap": 1_000_000}


def eventually(condition, pause_s=0.05):
    deadline = time.monotonic() + PATIENCE_S
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(pause_s)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def alive(processes):
    found = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found


class Server:
    def __init__(self, folder, *options, token=None, launcher=()):
        self.state = folder / "state"
        self.users = folder / "users.toml"
        self.token = token
        self.address = "127.0.0.1:0"
        self._log = folder / "server.log"
        self._command = [*launcher, *OBN, "serve", "--state", self.state, *options]
        self._offspring = []

    def start(self):
        """Returns once the port is open. A restart takes the same port."""
        starts = self.log.count("Listening on")
        with self._log.open("a") as log:
            self.process = subprocess.Popen(
                [*map(str, self._command), "--listen", self.address],
                stdout=log,
                stderr=log,
                env=os.environ | ({"OBN_TOKEN": self.token} if self.token else {}),
            )
        eventually(lambda: self.log.count("Listening on") > starts or self.process.poll() is not None)
        assert self.process.poll() is None, self.log
        self.address = re.findall(r"Listening on (\S+),", self.log)[-1]

    @property
    def log(self):
        return self._log.read_text() if self._log.exists() else ""

    def family(self):
        """The server, its runner and its Ray."""
        process = psutil.Process(self.process.pid)
        return [process, *process.children(recursive=True)]

    def runner(self):
        return psutil.Process(self.process.pid).children()[0]

    def job_processes(self):
        """The children of the process that they are forked from."""
        with suppress(psutil.Error):
            for child in self.runner().children():
                if "forkserver" in " ".join(child.cmdline()):
                    return alive(child.children())
        return []

    def ray_folder(self):
        keeper = next(child for child in self.runner().children() if "keeper.py" in " ".join(child.cmdline()))
        return Path(keeper.cwd())

    def is_ready(self):
        with grpc.insecure_channel(self.address) as channel:
            answer = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
        return answer.status == answer.SERVING

    def client(self, **options):
        return Client(self.address, **{"token": self.token} | options)

    def add_user(self, name):
        """Gives their token."""
        with editing_accounts(self.users) as accounts:
            accounts[name], token = new_account(Rights())
        return token

    @contextmanager
    def raw(self, token=None):
        """Calls by name, without the client's checks and retries."""
        token = token or self.token
        metadata = [("authorization", f"Bearer {token}")] if token else []
        with grpc.insecure_channel(self.address) as channel:
            stub = JobServiceStub(channel)
            yield lambda method, request: getattr(stub, method)(request, metadata=metadata)

    def job_folders(self):
        return sorted(path.name for path in (self.state / "jobs").iterdir())

    def kill_switch(self, runner_too):
        """A function for kill -9, prepared so that it strikes at once.

        With the runner too, as in a power cut, no write gets to finish. Ray's processes never touch the state.
        """
        family, runner = self.family(), self.runner()

        def kill():
            self.process.kill()
            if runner_too:
                runner.kill()
            self.process.wait()
            self._offspring += family

        return kill

    def stop(self):
        """SIGTERM. Gives the exit status, once every process that the server ever started is gone."""
        if self.process.poll() is None:
            self._offspring += self.family()
            self.process.send_signal(signal.SIGTERM)
        status = self.process.wait(PATIENCE_S)
        eventually(lambda: not alive(self._offspring))
        return status

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()


def small_disk(state, megabytes):
    """A `launcher` that keeps the state on a disk of its own, or None where this user cannot mount one."""
    state.mkdir()
    mount = f'mount -t tmpfs -o size={megabytes}m disk "$0" && exec "$@"'
    launcher = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, state]
    return None if subprocess.run(["env", *launcher, "true"], capture_output=True).returncode else launcher


def fill_disk(filler):
    with suppress(OSError), filler.open("ab", buffering=0) as file:
        while True:
            file.write(bytes(2**16))


def refusal(action, *arguments, **options):
    with pytest.raises(ServiceError) as caught:
        action(*arguments, **options)
    return caught.value.status, str(caught.value)


def progress_past(client, job_id, done=0):
    return next(status.done for status in client.watch(job_id) if status.done > done)


def events(client, job_id):
    return [event.text for event in client.details(job_id).events]


def header(file_name, size, request_id="", **settings):
    return pb.SubmitJobRequest(
        header=pb.SubmitJobHeader(
            file_name=file_name, size_bytes=size, request_id=request_id, settings=pb.Settings(**settings)
        )
    )


def chunk(content):
    return pb.SubmitJobRequest(chunk=content)


def assert_same_result(found, expected):
    assert (found.items, found.settings) == (expected.items, expected.settings)
    assert_same_replicates(found, expected)
    pd.testing.assert_frame_equal(found.edges, expected.edges)
