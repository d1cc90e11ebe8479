"""Kills, stops and a full disk. scripts/verify/kills.py does twenty kills."""

import random
import subprocess
from pathlib import Path

import pytest
from grpc import StatusCode

import obn_dist
from obn_dist.service.status import ServiceError
from tests.service.harness import ENDLESS, Server, alive, assert_same_result, eventually
from tests.service.kills import STAGES, kill_trial


def test_a_kill_at_each_stage_changes_nothing(survey, tmp_path):
    expected, rng = obn_dist.learn(survey, bootstrap=600, workers=1), random.Random(3)
    with Server(tmp_path, "--workers=1") as server:
        for stage in STAGES:
            _, kept = kill_trial(server, stage, survey, expected, tmp_path / stage, rng, runner_too=stage != "run")
            assert kept > 0 or stage != "run"


def test_sigterm_and_a_dead_runner_only_delay_a_job(survey, tmp_path):
    with Server(tmp_path, "--workers=1") as server, server.client() as client:
        job_id = client.submit(survey, **ENDLESS)
        first = next(status.done for status in client.watch(job_id) if status.done)
        family = server.family()
        assert server.stop() == 0
        assert not alive(family)
        assert "continue at the next start: 1" in server.log

        server.start()
        second = next(status.done for status in client.watch(job_id) if status.total)
        assert second >= first

        server.runner().kill()
        eventually(lambda: "Starting a new runner" in server.log)
        assert_same_result(client.learn(survey, bootstrap=3), obn_dist.learn(survey, bootstrap=3, workers=1))
        before = client.status(job_id).done
        assert next(status for status in client.watch(job_id) if status.done != before).state == "running"
    assert "Traceback" not in server.log


def test_a_full_disk_fails_the_job_and_the_server_lives(survey, tmp_path):
    state = tmp_path / "state"
    state.mkdir()
    small_disk = [
        "unshare",
        "--map-root-user",
        "--mount",
        "sh",
        "-c",
        'mount -t tmpfs -o size=4m disk "$0" && exec "$@"',
    ]
    if subprocess.run(["env", *small_disk, state, "true"], capture_output=True).returncode:
        pytest.skip("this user cannot mount a small disk in a private namespace")

    def fill():
        with pytest.raises(OSError, match="No space"):
            filler.write_bytes(bytes(5_000_000))

    with Server(tmp_path, "--workers=1", launcher=[*small_disk, state]) as server, server.client() as client:
        seen_by_server = Path(f"/proc/{server.process.pid}/root{state}")
        filler = seen_by_server / "filler"
        finished = client.wait(client.submit(survey, bootstrap=2)).id
        doomed = client.submit(survey, **ENDLESS)
        fill()
        status = client.wait(doomed)
        assert status.state == "failed"
        assert "disk is full" in status.error

        fill()
        with pytest.raises(ServiceError, match="disk is full") as refusal:
            client.submit(survey)
        assert refusal.value.status is StatusCode.RESOURCE_EXHAUSTED
        assert {path.name for path in (seen_by_server / "jobs").iterdir()} == {finished, doomed}
        assert len(client.result(finished).replicates) == 2
        client.delete(doomed)

        filler.unlink()
        assert len(client.learn(survey, bootstrap=3).replicates) == 3
        eventually(lambda: doomed.encode() not in (seen_by_server / "jobs.sqlite").read_bytes())
