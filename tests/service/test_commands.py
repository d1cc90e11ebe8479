"""obn submit, obn jobs, and the examples of docs/service.md."""

import json
import os
import re
import shutil
import subprocess

import pytest

import obn_dist
from tests.service.harness import ROOT, assert_same_result, free_port


def example(language, containing):
    blocks = re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs/service.md").read_text(), re.DOTALL)
    (block,) = (block for block in blocks if containing in block)
    return block


def test_a_job_from_submit_to_delete(server, obn, survey, tmp_path):
    (job_id,) = obn("submit", survey, "--bootstrap", 6, "--seed", 2).out.split()
    assert obn("jobs", "watch", job_id).out == f"{job_id} succeeded\n"
    assert re.search(rf"{job_id} +succeeded +6 +6 .* survey.csv", obn("jobs", "list").out)
    assert json.loads(obn("jobs", "show", job_id, "--json").out)["done"] == 6
    assert "Best network" in obn("jobs", "fetch", job_id, "--out", tmp_path).out
    assert_same_result(obn_dist.load(tmp_path), obn_dist.learn(survey, bootstrap=6, seed=2, workers=1))
    assert str(server.state) not in "".join((tmp_path / name).read_text() for name in ("summary.json", "report.html"))
    obn("jobs", "delete", job_id)
    assert "no job" in obn("jobs", "show", job_id, status=2).err


def test_labels_filters_and_what_show_tells(server, obn, survey):
    def listed(*filters):
        return [job["id"] for job in json.loads(obn("jobs", "list", "--json", *filters).out)]

    first = obn("submit", survey, "--bootstrap", 2, "--label", "wave=1", "--label", "pilot", "--wait").out.strip()
    second = obn("submit", survey, "--bootstrap", 1_000_000, "--label", "wave=2").out.strip()
    assert listed("--label", "wave") == [second, first]
    assert listed("--label", "wave=2") == listed("--state", "queued,running") == [second]
    assert listed("--label", "pilot", "--state", "succeeded") == [first]
    assert listed("--label", "pilot", "--label", "wave=2") == listed("--user", "anna") == []
    assert "Choose from queued" in obn("jobs", "list", "--state", "over", status=2).err
    assert "pilot wave=1" in obn("jobs", "list").out

    shown = obn("jobs", "show", first).out
    assert re.search(r"Settings:.* bootstrap +2\n.*Notices:.*site.*Events:.*Submitted.*Started.*Succeeded", shown, re.S)
    assert json.loads(obn("jobs", "show", first, "--json").out)["settings"]["bootstrap"] == 2


def test_submit_protects_another_analysis_before_it_uploads(server, obn, survey, tmp_path):
    submit = ["submit", survey, "--wait", "--out", tmp_path]
    assert len(obn(*submit, "--bootstrap", 2).out.split()) == 1
    assert "another analysis" in obn(*submit, "--bootstrap", 2, "--seed", 1, status=2).err
    assert len(server.job_folders()) == 1
    obn(*submit, "--bootstrap", 3)
    obn(*submit, "--bootstrap", 1, "--seed", 1, "--overwrite")
    assert obn_dist.load(tmp_path).settings.seed == 1


def test_watching_a_cancelled_job_exits_with_1(server, client, obn, survey):
    (job_id,) = obn("submit", survey, "--bootstrap", 1_000_000).out.split()
    next(status for status in client.watch(job_id) if status.edges)
    assert re.search(r"source +target +probability\nQ", obn("jobs", "show", job_id).out)
    assert obn("jobs", "cancel", job_id).out == f"{job_id} cancelled\n"
    assert json.loads(obn("jobs", "watch", job_id, "--json", status=1).out)["state"] == "cancelled"


def test_bad_usage(server, obn, tmp_path):
    assert "Name the job" in obn("jobs", "cancel", status=2).err
    assert "how many" in obn("jobs", "extend", "any", status=2).err
    assert "is for 'obn jobs list'" in obn("jobs", "delete", "any", "--state", "failed", status=2).err
    assert "needs --out" in obn("jobs", "fetch", "any", status=2).err
    assert "Check the path" in obn("submit", tmp_path / "absent.csv", status=2).err
    assert "not a regular file" in obn("submit", tmp_path, status=2).err
    (tmp_path / "notes.txt").write_text("mine")
    assert "no certificate" in obn("jobs", "list", "--ca-file", tmp_path / "notes.txt", status=2).err
    assert "holds other files" in obn("jobs", "fetch", "any", "--out", tmp_path, status=2).err


def test_no_server():
    with pytest.raises(obn_dist.InputError, match=r"Cannot reach a server.*obn serve"):
        obn_dist.Client(f"127.0.0.1:{free_port()}", reconnect_s=0).status("any")


def test_the_python_example(server, survey, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(survey, tmp_path)
    scope = {}
    exec(example("python", "Client(").replace("127.0.0.1:50051", server.address), scope)
    assert_same_result(obn_dist.load("result"), scope["result"])


@pytest.mark.skipif(not shutil.which("grpcurl"), reason="grpcurl is not on the PATH")
def test_grpcurl_drives_the_service_by_reflection_alone(server, survey, tmp_path):
    shutil.copy(survey, tmp_path)
    script = example("sh", "grpcurl").replace("127.0.0.1:50051", server.address)
    done = subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=os.environ, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "obn.v1.JobService" in done.stdout
    assert "JOB_STATE_SUCCEEDED" in done.stdout
    obn_dist.learn(survey, tmp_path / "local", bootstrap=20, columns="Q*", workers=1)
    assert (tmp_path / "edges.csv").read_text() == (tmp_path / "local/edges.csv").read_text()
    assert server.job_folders() == []
