"""What one job does counts against no other, and a job that has ended can go on."""

import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest
from grpc import StatusCode

import obn_dist
from tests.service.harness import ENDLESS, assert_same_result, events, eventually, progress_past, refusal


@pytest.fixture
def bystander(client, server, survey):
    """The process of a long job, which must never notice anything."""
    job_id, runner = client.submit(survey, **ENDLESS), server.runner()
    progress_past(client, job_id)
    (process,) = server.job_processes()
    yield process
    assert progress_past(client, job_id, client.status(job_id).done)
    assert events(client, job_id)[1:] == ["Started."]
    assert server.runner() == runner


def strike_until_done(server, spared, call, number):
    """Signal every other job's process as it appears."""
    with ThreadPoolExecutor(1) as thread:
        outcome = thread.submit(call)
        while not outcome.done():
            for process in set(server.job_processes()) - {spared}:
                with suppress(psutil.NoSuchProcess):
                    process.send_signal(number)
        return outcome.result()


def test_a_file_that_crashes_its_reader_is_refused(client, shared, bystander):
    for _ in range(3):
        status, message = refusal(client.submit, shared / "inputs/damaged_crashes_the_reader.sav")
        assert status is StatusCode.INVALID_ARGUMENT
        assert "damaged" in message


def test_any_crash_in_reading_is_the_uploads_own(client, server, bystander, tmp_path):
    (tmp_path / "slow.csv").write_text("a,b,c\n" + "1,2,3\n3,1,2\n2,3,1\n" * 300_000)
    status, message = strike_until_done(
        server, bystander, lambda: refusal(client.submit, tmp_path / "slow.csv"), signal.SIGSEGV
    )
    assert status is StatusCode.INVALID_ARGUMENT
    assert "Segmentation fault" in message
    assert len(server.job_folders()) == 1


def test_a_job_that_keeps_crashing_fails_alone_and_a_retry_continues_it(client, server, survey, bystander, obn):
    job_id = client.submit(survey, seed=3, **ENDLESS)
    eventually(lambda: list((server.state / "jobs" / job_id).glob("result/partial/replicates-*")))
    status = strike_until_done(server, bystander, lambda: client.wait(job_id), signal.SIGKILL)
    assert status.state == "failed"
    assert f"obn jobs retry {job_id}" in status.why_no_result()

    obn("jobs", "retry", job_id, "--bootstrap", 30)
    result = client.result(job_id)
    assert result.summary["resumed"] > 0
    assert_same_result(result, obn_dist.learn(survey, seed=3, bootstrap=30, workers=1))


def test_a_frozen_job_is_started_again(client, server, survey):
    job_id = client.submit(survey, **ENDLESS)
    progress_past(client, job_id)
    (process,) = server.job_processes()
    process.suspend()
    eventually(lambda: events(client, job_id).count("Started.") == 2)
    assert progress_past(client, job_id, client.status(job_id).done)


def test_a_time_limit_fails_a_job_and_each_retry_goes_further(client, survey, obn):
    job_id = obn("submit", survey, "--bootstrap", 1_000_000, "--time-limit-s", 1).out.strip()
    first = client.wait(job_id)
    assert (first.state, first.error) == ("failed", "It reached the time limit of 1 s.")
    assert obn("jobs", "retry", job_id, "--time-limit-s", 0).out.split()[1] in ("queued", "running")
    assert progress_past(client, job_id, first.done)
    assert client.retry(job_id).state == "running"
    assert "once it has ended" in refusal(client.retry, job_id, bootstrap=5)[1]


def test_extending_computes_only_the_new_replicates_and_cancelling_it_keeps_the_result(client, survey, obn):
    job_id = client.wait(client.submit(survey, bootstrap=4)).id
    assert client.retry(job_id).state == "succeeded"
    assert "the new total" in refusal(client.retry, job_id, bootstrap=3)[1]
    obn("jobs", "extend", job_id, "--bootstrap", 9)
    extended = client.result(job_id)
    assert extended.summary["resumed"] == 4
    assert_same_result(extended, obn_dist.learn(survey, bootstrap=9, workers=1))

    client.retry(job_id, **ENDLESS)
    progress_past(client, job_id, 9)
    client.cancel(job_id)
    assert_same_result(client.result(job_id), extended)

    client.retry(job_id, **ENDLESS)
    client.delete(job_id)
    assert list(client.jobs()) == []
