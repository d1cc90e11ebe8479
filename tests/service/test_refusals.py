"""Each bad call gets its status code and leaves nothing behind (the `server` fixture checks that)."""

import subprocess
import sys
import threading

import grpc
import pytest
from grpc import StatusCode

import obn_dist
from obn_dist.service.generated import jobs_pb2 as pb
from tests.service.harness import chunk, eventually, header, refusal


def raw_refusal(server, method, request):
    with server.raw() as call, pytest.raises(grpc.RpcError) as caught:
        list(call(method, request))
    return caught.value.code(), caught.value.details()


@pytest.mark.parametrize("token", [None, "wrong"])
def test_every_call_but_health_needs_the_token(server, survey, monkeypatch, token):
    monkeypatch.delenv("OBN_TOKEN")
    with server.client(token=token) as stranger:
        for action in (stranger.status, stranger.cancel, stranger.delete, stranger.wait):
            assert refusal(action, "any")[0] is StatusCode.UNAUTHENTICATED
        assert refusal(list, stranger.jobs())[0] is StatusCode.UNAUTHENTICATED
    monkeypatch.setattr(server, "token", token)
    upload = iter([header(survey.name, survey.stat().st_size), chunk(survey.read_bytes())])
    assert raw_refusal(server, "SubmitJob", upload)[0] is StatusCode.UNAUTHENTICATED
    assert raw_refusal(server, "DownloadResult", pb.DownloadResultRequest(id="any"))[0] is StatusCode.UNAUTHENTICATED
    assert eventually(server.is_ready)
    monkeypatch.undo()


@pytest.mark.parametrize("job_id", ["0123456789abcdef", "", "..", "ü" * 20_000])
def test_unknown_job(client, server, job_id):
    for action in (client.status, client.cancel, client.delete, client.wait):
        assert refusal(action, job_id)[0] is StatusCode.NOT_FOUND
    assert raw_refusal(server, "DownloadResult", pb.DownloadResultRequest(id=job_id))[0] is StatusCode.NOT_FOUND


def test_oversized_upload_and_oversized_job(client, survey, tmp_path):
    with (tmp_path / "big.csv").open("wb") as file:
        file.truncate(31_000_000)
    status, message = refusal(client.submit, tmp_path / "big.csv")
    assert status is StatusCode.RESOURCE_EXHAUSTED
    assert "31.0 MB" in message
    assert "--max-upload-mb" in message

    status, message = refusal(client.submit, survey, bootstrap=999_999, restarts=1000)
    assert status is StatusCode.RESOURCE_EXHAUSTED
    assert "1.5e+12" in message


@pytest.mark.parametrize(
    ("name", "content", "settings"),
    [
        ("empty.csv", b"", {}),
        ("header.csv", b"a,b\n", {}),
        ("noise.sav", bytes(range(256)) * 9, {}),
        ("frame.pkl", b"\x80\x04K\x01.", {}),
        ("survey.csv", None, {"columns": "Q1,Q22"}),
        ("survey.csv", None, {"constraints": {"required": [["Q1", "Q2"], ["Q2", "Q1"]]}}),
    ],
)
def test_malformed_data_gets_the_local_message(client, survey, tmp_path, monkeypatch, name, content, settings):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).write_bytes(survey.read_bytes() if content is None else content)
    with pytest.raises(obn_dist.InputError) as local:
        obn_dist.learn(name, **settings)
    assert refusal(client.submit, name, **settings) == (StatusCode.INVALID_ARGUMENT, str(local.value))


@pytest.mark.parametrize(
    ("parts", "words"),
    [
        ([], "starts with a header"),
        ([chunk(b"a")], "starts with a header"),
        ([header("a.csv", 1), header("a.csv", 1)], "one header"),
        ([header("a.csv", 5), chunk(b"a")], "announced 5"),
        ([header("a.csv", 1), chunk(b"ab")], "announced 1"),
        ([header("a.csv", -1)], "announced -1"),
        ([header("a.csv", 0, "x" * 129)], "request_id"),
        ([pb.SubmitJobRequest(header={"file_name": "a.csv", "labels": {"a": "x" * 129}})], "labels"),
        ([pb.SubmitJobRequest(header={"file_name": "a.csv", "time_limit_s": float("nan")})], "time limit"),
        ([header("a.csv", 0, bootstrap=-1)], "bootstrap"),
        ([header("a.csv", 0, link="ü" * 20_000)], "choose one of probit"),
        ([header("a.csv", 0, codebook="codebook.toml")], "not valid TOML"),
        *(([header(name, 0)], "without folders") for name in ("", "..", "../a.csv", "data/a.csv", "a\0", "ü" * 200)),
    ],
)
def test_malformed_upload(server, parts, words):
    status, message = raw_refusal(server, "SubmitJob", iter(parts))
    assert status is StatusCode.INVALID_ARGUMENT
    assert words in message


def test_bad_pages_and_paths(client, server, survey):
    for request in (pb.ListJobsRequest(page_size=-1), pb.ListJobsRequest(page_token="next")):
        assert raw_refusal(server, "ListJobs", request)[0] is StatusCode.INVALID_ARGUMENT
    job_id = client.wait(client.submit(survey, bootstrap=0)).id
    outside = pb.DownloadResultRequest(id=job_id, paths=["../../../jobs.sqlite"])
    assert raw_refusal(server, "DownloadResult", outside)[0] is StatusCode.NOT_FOUND


@pytest.mark.parametrize("trickle", [b"", b"1"])
def test_an_upload_that_only_trickles_times_out(server, trickle):
    released = threading.Event()

    def parts():
        yield header("a.csv", 10**6)
        while not released.wait(0.1):
            yield chunk(trickle)

    assert raw_refusal(server, "SubmitJob", parts())[0] is StatusCode.DEADLINE_EXCEEDED
    released.set()


def test_a_client_that_is_killed_mid_upload_leaves_nothing(client, server):
    program = """
import grpc, itertools, sys, time
from obn_dist.service.generated import jobs_pb2 as pb, jobs_pb2_grpc
def parts():
    yield pb.SubmitJobRequest(header=pb.SubmitJobHeader(file_name="a.csv", size_bytes=10**7))
    while True:
        yield pb.SubmitJobRequest(chunk=b"1,2\\n")
        time.sleep(0.05)
stub = jobs_pb2_grpc.JobServiceStub(grpc.insecure_channel(sys.argv[1]))
stub.SubmitJob(parts(), metadata=[("authorization", "Bearer " + input())])
"""
    with subprocess.Popen([sys.executable, "-c", program, server.address], stdin=subprocess.PIPE, text=True) as sender:
        print(server.token, file=sender.stdin, flush=True)
        eventually(server.job_folders)
        sender.kill()
    eventually(lambda: not server.job_folders())
    assert list(client.jobs()) == []
