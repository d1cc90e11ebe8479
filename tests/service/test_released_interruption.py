"""The state that a server of release 0.1.0 left when it was killed in the middle of a job."""

import shutil
from pathlib import Path

import obn_dist
from tests.runs import assert_continued, mark_replicates
from tests.service.harness import Server

STORED = Path(__file__).with_name("state_format_1_interrupted")
SETTINGS = {"traits": "none", "bootstrap": 40, "seed": 4, "restarts": 150}


def test_the_job_continues_from_its_finished_replicates(tmp_path):
    (job,) = (shutil.copytree(STORED, tmp_path / "state") / "jobs").iterdir()
    kept = mark_replicates(job / "result")
    assert 0 < len(kept) < 40
    undisturbed = obn_dist.learn(job / "upload/survey.csv", workers=1, progress=False, **SETTINGS)
    with Server(tmp_path, "--workers=1") as server, server.client() as client:
        assert_continued(client.result(job.name), undisturbed, kept)
        assert [(status.request_id, status.state, status.done) for status in client.jobs()] == [
            ("interrupted", "succeeded", 40)
        ]
    assert "Traceback" not in server.log
