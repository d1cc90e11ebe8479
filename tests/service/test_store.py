"""Job state. The stored examples must open for good."""

import shutil
import sqlite3
from contextlib import closing
from hashlib import sha256
from pathlib import Path

import pytest

import obn_dist
from obn_dist.service.store import open_store
from obn_dist.settings import stored_settings
from tests.service.harness import Server, assert_same_result, refusal

EXAMPLE = Path(__file__).with_name("state_format_1")


@pytest.fixture
def state(tmp_path):
    state = shutil.copytree(EXAMPLE, tmp_path / "state")
    # git keeps no empty folders, which is all that remains of a cancelled job.
    for marker in state.rglob(".gitkeep"):
        marker.unlink()
    return state


def jobs_in(state):
    with open_store(state) as store:
        return {record.status.request_id: record.status for record in store.recover()}


def test_a_server_continues_the_stored_example(state, tmp_path):
    stored = jobs_in(state)
    assert {name: status.state for name, status in stored.items()} == {
        "finished": "succeeded",
        "dropped": "cancelled",
        "waiting": "queued",
    }
    upload = next(state.rglob("survey.csv"))
    expected = obn_dist.learn(upload, bootstrap=5, seed=7, link="logit", traits="none", covariates="none", workers=1)
    with Server(tmp_path, "--workers=1") as server, server.client() as client:
        assert client.status(stored["finished"].id) == stored["finished"]
        assert client.result(stored["finished"].id).names == ("Q1", "Q2", "Q3")
        assert_same_result(client.result(stored["waiting"].id), expected)
        assert client.details(stored["finished"].id).settings == client.result(stored["finished"].id).settings
        assert client.details(stored["dropped"].id).settings is None
        assert "did not keep its data" in refusal(client.retry, stored["finished"].id, bootstrap=99)[1]
        assert "no longer has" in refusal(client.submit, upload, request_id="finished")[1]
        assert client.submit(upload, request_id="waiting", **dict(expected.settings)) == stored["waiting"].id
        client.retry(stored["waiting"].id, bootstrap=7)
        assert client.result(stored["waiting"].id).summary["resumed"] == 5


def test_a_migration_that_breaks_off_leaves_format_1_whole(state, monkeypatch):
    def dump():
        with closing(sqlite3.connect(state / "jobs.sqlite")) as database:
            return database.execute("PRAGMA user_version").fetchone(), list(database.iterdump())

    before = dump()
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("obn_dist.service.store._row", lambda _: 1 / 0)
        jobs_in(state)
    assert dump() == before
    assert jobs_in(state) == jobs_in(state)
    assert dump()[0] == (2,)


def test_the_stored_example_of_format_2_opens_whole(tmp_path):
    state = shutil.copytree(EXAMPLE.with_name("state_format_2"), tmp_path / "state")
    with open_store(state) as store:
        failed, dropped = store.recover()
    assert (failed.status.state, failed.status.user, failed.status.labels) == ("failed", "anna", {"wave": "2"})
    assert failed.data_sha256 == sha256(next(state.rglob("survey.csv")).read_bytes()).hexdigest()
    assert (stored_settings(failed.settings).traits, failed.bootstrap, failed.time_limit_s) == ("auto", 10**6, 0.001)
    assert (dropped.status.state, dropped.has_upload) == ("cancelled", False)
    assert dropped.events[-1].text == "Cancelled by anna."


def test_a_newer_format_is_refused_and_left_alone(state):
    with closing(sqlite3.connect(state / "jobs.sqlite")) as database:
        database.execute("PRAGMA user_version = 3")
    before = (state / "jobs.sqlite").read_bytes()
    with pytest.raises(obn_dist.InputError, match=r"format 3.*Upgrade"):
        jobs_in(state)
    assert (state / "jobs.sqlite").read_bytes() == before


def test_half_submitted_and_half_deleted_jobs_are_swept_away(state):
    stored = jobs_in(state)
    (state / "jobs/unrecorded/upload").mkdir(parents=True)
    folder = state / "jobs" / stored["finished"].id
    folder.rename(folder.with_suffix(".deleted"))
    assert set(jobs_in(state)) == {"dropped", "waiting"}
    assert {path.name for path in (state / "jobs").iterdir()} == {stored["dropped"].id, stored["waiting"].id}


@pytest.mark.parametrize("database", [None, b"", b"not a database" * 99])
def test_files_without_their_database_are_never_swept(state, database):
    (state / "jobs.sqlite").unlink()
    if database is not None:
        (state / "jobs.sqlite").write_bytes(database)
    before = sorted((state / "jobs").rglob("*"))
    with pytest.raises(obn_dist.InputError, match="--state"):
        jobs_in(state)
    assert sorted((state / "jobs").rglob("*")) == before
