"""Resuming, extending, and what is never overwritten."""

import json
import threading
from contextlib import contextmanager

import pytest

import obn_dist
from obn_dist import InputError
from obn_dist.api.run import Cancelled, run
from obn_dist.cluster.connection import connect
from obn_dist.settings import Resources
from obn_dist.store.ownership import check_out
from obn_dist.store.places import Folder
from obn_dist.store.storage import copy_result
from tests.runs import assert_same_replicates, contents, job, survey


def learn(out, data=None, report=False, overwrite=False, on_progress=None, cancel=None, **settings):
    with connect(Resources(workers=1)) as cluster:
        return run(job(data, **settings), cluster, out, on_progress, cancel, overwrite, report)


def interrupt(out, **settings):
    cancel = threading.Event()
    with pytest.raises(Cancelled):
        learn(out, on_progress=lambda now: now.done > 30 and cancel.set(), cancel=cancel, bootstrap=4000, **settings)


@pytest.fixture(scope="module")
def undisturbed():
    return learn(None, bootstrap=30)


def test_a_larger_bootstrap_extends_the_run(tmp_path, undisturbed):
    learn(tmp_path, bootstrap=0)
    learn(tmp_path, bootstrap=12)
    (tmp_path / "figure.pdf").write_text("mine")
    extended = learn(tmp_path, bootstrap=30)
    assert extended.summary["resumed"] == 12
    assert_same_replicates(obn_dist.load(tmp_path), undisturbed)
    assert (tmp_path / "figure.pdf").read_text() == "mine"
    assert not (tmp_path / "partial").exists()


def test_the_same_run_again_changes_nothing_even_with_shuffled_columns(tmp_path):
    first = learn(tmp_path, bootstrap=5)
    before = contents(tmp_path)
    assert_same_replicates(learn(tmp_path, survey().iloc[:, ::-1], bootstrap=5), first)
    assert contents(tmp_path) == before


def test_an_interrupted_run_can_be_finished_with_fewer_replicates_and_keeps_the_rest(tmp_path, undisturbed):
    interrupt(tmp_path)
    with pytest.raises(InputError, match="has not finished"):
        obn_dist.load(tmp_path)
    assert learn(tmp_path, bootstrap=10, overwrite=True).summary["resumed"] == 10
    result = learn(tmp_path, bootstrap=30)
    assert result.summary["resumed"] == 30
    assert_same_replicates(result, undisturbed)


def test_an_interrupted_extension_leaves_the_earlier_result_whole(tmp_path):
    first = learn(tmp_path, bootstrap=5)
    interrupt(tmp_path)
    assert_same_replicates(obn_dist.load(tmp_path), first)


def test_a_full_disk_at_any_write_loses_nothing_and_damages_nothing(tmp_path, undisturbed, monkeypatch):
    writing = Folder.writing
    for failing in ("best.arrow", "replicates.arrow", "edges.arrow", "fitted.arrow", "summary.json"):

        @contextmanager
        def failing_disk(self, name, failing=failing):
            with writing(self, name) as file:
                yield file
                if name == failing:
                    raise OSError(28, "No space left on device")

        out = tmp_path / failing
        learn(out, bootstrap=10)
        with monkeypatch.context() as patch, pytest.raises(InputError, match=f"{failing}: its disk is full.*continues"):
            patch.setattr(Folder, "writing", failing_disk)
            learn(out, bootstrap=30)
        assert not (out / "summary.json").exists() or len(obn_dist.load(out).replicates) == 10
        result = learn(out, bootstrap=30)
        assert result.summary["resumed"] == 30
        assert_same_replicates(result, undisturbed)


@pytest.mark.parametrize(
    ("other", "complaint"),
    [
        ({"seed": 1}, "another analysis, made with --seed 0"),
        ({"data": survey(seed=2)}, "another analysis, made from other data"),
        ({"bootstrap": 2}, "more replicates, 5"),
    ],
)
def test_another_analysis_is_replaced_only_when_asked(tmp_path, other, complaint):
    learn(tmp_path, bootstrap=5)
    before = contents(tmp_path)
    other = {"bootstrap": 5} | other
    with pytest.raises(InputError, match=f"{complaint}.*--overwrite"):
        learn(tmp_path, **other)
    assert contents(tmp_path) == before
    assert_same_replicates(learn(tmp_path, overwrite=True, **other), learn(None, **other))


def test_an_unfinished_analysis_is_protected_too(tmp_path):
    interrupt(tmp_path)
    with pytest.raises(InputError, match="made with --link probit"):
        learn(tmp_path, link="logit")


@pytest.mark.parametrize("name", ["thesis.docx", "summary.json", "partial/notes.txt", "groups/a/notes.txt"])
def test_other_files_are_refused_and_survive_even_overwrite(tmp_path, name):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text('{"mine": 1}')
    before = contents(tmp_path)
    for attempt in (lambda: learn(tmp_path, bootstrap=1), lambda: check_out(tmp_path)):
        with pytest.raises(InputError, match="holds other files"):
            attempt()
    assert contents(tmp_path) == before
    learn(tmp_path, bootstrap=1, overwrite=True)
    assert len(obn_dist.load(tmp_path).replicates) == 1
    assert name == "summary.json" or (tmp_path / name).read_text() == '{"mine": 1}'


def test_two_runs_cannot_write_to_one_folder(tmp_path):
    with Folder(tmp_path).reserved(), pytest.raises(InputError, match="Another run"):
        learn(tmp_path, bootstrap=1)


@pytest.mark.parametrize("name", ["edges.arrow", "replicates.arrow", "fitted.arrow"])
def test_a_damaged_result_says_so_and_the_same_run_repairs_it(tmp_path, name):
    first = learn(tmp_path, bootstrap=3)
    damaged = (tmp_path / name).read_bytes()[:50]
    (tmp_path / name).unlink()
    (tmp_path / name).write_bytes(damaged)
    with pytest.raises(InputError, match="damaged"):
        obn_dist.load(tmp_path)
    assert_same_replicates(learn(tmp_path, bootstrap=3), first)


def test_a_saved_or_copied_result_can_be_extended(tmp_path, undisturbed):
    learn(None, bootstrap=8).save(tmp_path / "saved")
    copy_result(tmp_path / "saved", tmp_path / "copy")
    assert contents(tmp_path / "saved") == contents(tmp_path / "copy")
    assert_same_replicates(learn(tmp_path / "copy", bootstrap=30), undisturbed)
    assert json.loads((tmp_path / "copy/summary.json").read_text())["resumed"] == 8
    with pytest.raises(InputError, match="more replicates"):
        obn_dist.load(tmp_path / "saved").save(tmp_path / "copy")
