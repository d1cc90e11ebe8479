"""Killing a server at a chosen stage of a job, while a client carries on as if nothing had happened."""

import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import grpc

import obn_dist
from tests.service.harness import assert_same_result, chunk, eventually, header

STAGES = ("upload", "run", "final write")


def _kill_in_upload(server, data, request_id, settings, share, kill):
    content, before = data.read_bytes(), server.job_folders()

    def parts():
        yield header(data.name, len(content), request_id, **settings)
        yield chunk(content[: int(share * len(content))])
        eventually(lambda: server.job_folders() != before)
        kill()

    with server.raw() as call, suppress(grpc.RpcError):
        call("SubmitJob", parts())
    server.process.wait()
    server.start()
    assert server.job_folders() == before
    return f"{share:.0%} sent"


def _await_run(client, job_id, share):
    status = next(status for status in client.watch(job_id) if status.done > share * status.total)
    return f"{status.done} of {status.total} replicates"


def _await_final_write(result_folder, share):
    """The result's files appear one by one, and the kill follows one of them."""
    names = ["replicates.arrow", "edges.arrow", "edges.csv", "report.html", "summary.json"]
    name = names[int(share * len(names))]
    eventually((result_folder / name).exists, pause_s=0.0005)
    return f"after {name}"


def kill_trial(server, stage, data, expected, out, rng, runner_too):
    """Raises unless the job ends with the expected result. Gives the moment of the kill, and the replicates kept."""
    settings, share, request_id = {"bootstrap": expected.settings.bootstrap}, rng.random(), str(uuid.uuid4())
    with server.client() as client, ThreadPoolExecutor(1) as waiter:
        earlier = [status.id for status in client.jobs()]
        if stage == "upload":
            eventually(server.is_ready)
            moment = _kill_in_upload(server, data, request_id, settings, share, server.kill_switch(runner_too))
        job_id = client.submit(data, request_id=request_id, **settings)
        result = waiter.submit(client.result, job_id, out)
        if stage != "upload":
            folder, kill = server.state / "jobs" / job_id / "result", server.kill_switch(runner_too)
            moment = _await_run(client, job_id, 0.8 * share) if stage == "run" else _await_final_write(folder, share)
            time.sleep(rng.random() / 1000)
            kill()
            server.start()

        assert_same_result(result.result(), expected)
        assert_same_result(obn_dist.load(out), expected)
        assert (out / "report.html").read_text().rstrip().endswith("</html>")
        assert client.submit(data, request_id=request_id, **settings) == job_id
        assert [status.id for status in client.jobs()] == [job_id, *earlier]
        assert all(status.state == "succeeded" for status in client.jobs())
        stored = server.state / "jobs" / job_id
        assert {path.name for path in stored.iterdir()} == {"result", "upload"}
        assert {path.name for path in (stored / "result").iterdir()} == {path.name for path in out.iterdir()}
        assert not [path for path in out.iterdir() if path.is_dir() or path.name.startswith(".")]
    return moment, result.result().summary["resumed"]
