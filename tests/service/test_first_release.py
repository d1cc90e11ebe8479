"""The client of release 0.1.0, taken from the project's history, against today's server."""

import os
import subprocess
import sys

import pytest

import obn_dist
from tests.service.harness import ROOT, assert_same_result

RELEASE = "3363124"
PROGRAM = """
import sys, obn_dist
assert obn_dist.__version__ == "0.1.0"
with obn_dist.Client(sys.argv[1]) as client:
    job = client.submit(sys.argv[2], request_id="old", bootstrap=3)
    assert client.submit(sys.argv[2], request_id="old", bootstrap=3) == job
    assert len(client.result(job, "plain").replicates) == 3
    assert [status.state for status in client.jobs()] == ["succeeded"]
    assert list(client.learn(sys.argv[2], "groups", bootstrap=2, by="site", progress=False)) == ["north", "south"]
    assert client.cancel(client.submit(sys.argv[2], bootstrap=1_000_000)).state == "cancelled"
"""


def test_the_old_client_gets_the_old_model_in_a_format_that_it_reads(server, survey, tmp_path):
    archive = subprocess.run(["env", "git", "archive", RELEASE, "obn_dist"], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip("this copy of the project has no history")
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=tmp_path, check=True)
    environment = os.environ | {"PYTHONPATH": str(tmp_path), "OBN_CACHE_DIR": str(tmp_path / "cache")}
    subprocess.run([sys.executable, "-c", PROGRAM, server.address, survey], cwd=tmp_path, env=environment, check=True)
    expected = obn_dist.learn(survey, bootstrap=3, traits="none", covariates="none", workers=1)
    assert_same_result(obn_dist.load(tmp_path / "plain"), expected)
