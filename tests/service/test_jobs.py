"""Jobs through a real server give what a local run gives."""

import re
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from urllib.request import ProxyHandler, build_opener

import pandas as pd
import psutil
import pytest
from grpc import StatusCode

import obn_dist
from obn_dist.service.generated import jobs_pb2 as pb
from obn_dist.service.status import ServiceError
from tests.service.harness import ENDLESS, assert_same_result, events, eventually, refusal


def test_a_job_equals_the_local_run_replicate_for_replicate(client, survey, tmp_path):
    codebook = tmp_path / "codebook.toml"
    codebook.write_text('[columns.Q1]\nname = "ängstlich"\nlevels = [[1, 2], 3, 4, 5]\nreverse = true\n')
    constraints = {"ordering": [["Q2"], ["Q3"]], "forbidden": [["Q4", "Q2"]], "required": [["Q5", "Q4"]]}
    settings = {"bootstrap": 25, "seed": 2**62 + 1, "link": "logit", "codebook": codebook, "constraints": constraints}
    remote = client.learn(survey, tmp_path / "remote", **settings)
    local = obn_dist.learn(survey, tmp_path / "local", workers=1, **settings)

    assert type(remote) is type(local)
    assert_same_result(remote, local)
    assert "ängstlich" in remote.names
    assert remote.network.has_edge("Q5", "Q4")
    assert {path.name for path in (tmp_path / "remote").iterdir()} == {p.name for p in (tmp_path / "local").iterdir()}
    assert list(client.jobs()) == []


def test_a_data_frame_keeps_its_categories_gaps_and_groups(client, survey):
    frame = pd.read_csv(survey)
    scale = pd.CategoricalDtype(["tiny", "small", "fair", "big", "huge"], ordered=True)
    frame["Q1"] = pd.Categorical.from_codes(frame["Q1"] - 1, dtype=scale)
    frame.loc[::9, "Q2"] = None
    settings = {"bootstrap": 4, "by": "site", "columns": "Q*"}
    remote, local = client.learn(frame, **settings), obn_dist.learn(frame, workers=1, **settings)

    assert list(remote) == ["north", "south"]
    assert remote["north"].items[0].labels == tuple(scale.categories)
    for group in local:
        assert_same_result(remote[group], local[group])


def test_a_repeated_request_id_returns_the_first_job(client, server, survey, tmp_path):
    with ThreadPoolExecutor(3) as threads:
        ids = set(threads.map(lambda _: client.submit(survey, request_id="once", bootstrap=0), range(3)))
    assert ids == {client.submit(survey, request_id="once", bootstrap=0)}
    (tmp_path / survey.name).write_bytes(survey.read_bytes().replace(b"north", b"NORTH"))
    for data, bootstrap, difference in [
        (survey, 9, "other settings (bootstrap)"),
        (tmp_path / survey.name, 0, "other data"),
    ]:
        status, message = refusal(client.submit, data, request_id="once", bootstrap=bootstrap)
        assert status is StatusCode.ALREADY_EXISTS
        assert difference in message
    assert server.job_folders() == list(ids)

    client.delete(*ids)
    assert client.submit(survey, request_id="once", bootstrap=0) not in ids


def test_a_cancelled_job_can_be_submitted_again_under_its_request_id(client, survey):
    first = client.submit(survey, request_id="again", **ENDLESS)
    client.cancel(first)
    assert "Submit it again" in refusal(client.retry, first)[1]
    second = client.submit(survey, request_id="again", **ENDLESS)
    assert second != first
    client.delete(first)
    assert client.submit(survey, request_id="again", **ENDLESS) == second


def test_exact_searches_that_were_guessed_short_give_way_to_a_short_job(client, survey):
    """Their size is a small job's, and their seats are all that it has."""
    data = obn_dist.simulate(items=17, rows=800, seed=1).data
    settings = {"search": "exact", "max_parents": 8, "bootstrap": 20, "restarts": 1}
    searches = [client.submit(data, seed=seed, **settings) for seed in range(3)]
    assert len(client.learn(survey, bootstrap=5).replicates) == 5
    assert not any(client.status(job_id).has_ended for job_id in searches)
    assert eventually(lambda: any("Gave way to shorter jobs." in events(client, job_id) for job_id in searches))


def test_pages_neither_skip_nor_repeat_when_jobs_come_and_go(client, survey):
    first, second, third = (client.submit(survey, bootstrap=0) for _ in range(3))
    listing = client.jobs(page_size=1)
    assert next(listing).id == third
    client.delete(third)
    client.submit(survey, bootstrap=0)
    assert [status.id for status in listing] == [second, first]


def test_a_watch_shows_running_edges_that_end_at_the_result(client, survey):
    job_id = client.submit(survey, bootstrap=300)
    snapshots = list(client.watch(job_id))
    done = [status.done for status in snapshots]
    assert done == sorted(done)
    assert (snapshots[-1].state, done[-1]) == ("succeeded", 300)
    edges = client.result(job_id).edges.query("probability > 0")
    expected = dict(zip(zip(edges["from"], edges["to"], strict=True), edges["probability"], strict=True))
    assert {(edge.source, edge.target): edge.probability for edge in snapshots[-1].edges} == pytest.approx(expected)
    assert [status.state for status in client.watch(job_id)] == ["succeeded"]


def _is_idle(server):
    def cpu_seconds():
        return sum(sum(process.cpu_times()[:2]) for process in workers)

    with suppress(psutil.NoSuchProcess):
        workers = [process for process in server.family() if process.name().startswith("ray::")]
        before = cpu_seconds()
        psutil.wait_procs(workers, timeout=1)
        return cpu_seconds() - before < 0.05 and not any("obn_task" in process.name() for process in workers)


def test_a_small_job_passes_huge_ones_and_cancelling_frees_the_cores(client, server, survey):
    huge = [client.submit(survey, **ENDLESS) for _ in range(3)]
    running = next(status for status in client.watch(huge[0]) if status.done)
    assert running.edges
    assert len(client.learn(survey, bootstrap=5).replicates) == 5
    assert [client.status(job_id).state for job_id in huge] == ["running", "running", "queued"]
    assert [client.status(job_id).queue_position for job_id in huge] == [0, 0, 1]
    with server.raw() as call, pytest.raises(Exception, match=r"FAILED_PRECONDITION(.|\n)*still running"):
        list(call("DownloadResult", pb.DownloadResultRequest(id=huge[0])))

    client.submit(survey, **ENDLESS)
    with pytest.raises(ServiceError, match="queue is full") as refusal:
        client.submit(survey)
    assert refusal.value.status is StatusCode.RESOURCE_EXHAUSTED

    assert {client.cancel(status.id).state for status in client.jobs()} == {"cancelled"}
    assert eventually(lambda: _is_idle(server))
    assert not list((server.state / "jobs").glob("*/*"))
    with pytest.raises(ServiceError, match="was cancelled"):
        client.result(huge[0])


def test_cancelling_a_finished_job_keeps_its_result(client, survey):
    job_id = client.submit(survey, bootstrap=2)
    client.wait(job_id)
    assert client.cancel(job_id).state == "succeeded"
    assert len(client.result(job_id).replicates) == 2


def test_state_is_private_and_deleting_leaves_no_trace(client, server, survey, tmp_path):
    data = tmp_path / "clinic-in-smalltown.csv"
    data.write_bytes(survey.read_bytes())
    job_id = client.submit(data, **ENDLESS)
    next(status for status in client.watch(job_id) if status.done)
    for path in [server.state, *server.state.rglob("*")]:
        with suppress(FileNotFoundError):
            assert not path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO), path

    client.delete(job_id)
    files = [path for path in server.state.rglob("*") if path.is_file()]
    assert not any(b"smalltown" in path.read_bytes() for path in files)
    assert {path.name for path in files} == {"jobs.sqlite", "server.lock", "runner.lock"}
    assert "smalltown" not in server.log
    assert stat.S_IMODE(server.ray_folder().stat().st_mode) == 0o700


def test_the_token_shows_in_no_log_command_line_or_child_environment(client, server, survey):
    client.learn(survey, bootstrap=0)
    assert server.token not in server.log
    command_lines = [str(process.info["cmdline"]) for process in psutil.process_iter(["cmdline"])]
    assert any(str(server.state) in line for line in command_lines)
    assert not any(server.token in line for line in command_lines)
    assert server.token not in server.runner().environ().values()


def test_metrics_count_jobs_and_calls(client, server, survey):
    client.wait(client.submit(survey, bootstrap=0))
    url = re.search(r"Metrics at (\S+)", server.log)[1]
    metrics = build_opener(ProxyHandler({})).open(url).read().decode()
    assert 'obn_jobs{state="succeeded"} 1.0' in metrics
    assert 'obn_call_seconds_count{code="OK",method="SubmitJob"}' in metrics
    assert "obn_ready 1.0" in metrics
