"""A damaged file gives a result or a message, and never takes the process with it."""

import os
import threading
import time
from pathlib import Path

import pytest

from obn_dist.reading.readers import isolation
from tests.reading.damage import outcomes, sound_files


def test_mutated_files_give_a_result_or_a_message(tmp_path):
    for path in sound_files(tmp_path):
        found = outcomes(path, seed=0, count=4 if path.suffix.lower() in (".rds", ".rdata") else 8)
        assert set(found) <= {"result", "message"}, path.name


def crash(path):
    os.abort()


def loop(path):
    time.sleep(60)


@pytest.mark.parametrize("function", [crash, loop])
def test_the_caller_survives_a_reader_that_crashes_or_hangs(tmp_path, monkeypatch, function):
    monkeypatch.setattr(isolation, "_LEAST_SECONDS", 0.2)
    (tmp_path / "a").write_text("")
    with pytest.raises(isolation.ReaderStoppedError):
        isolation.isolated(function, tmp_path / "a")
    monkeypatch.undo()
    assert isolation.isolated(os.path.basename, tmp_path / "a") == "a"


def test_threads_get_their_own_answers_and_a_child_that_died_idle_is_replaced(tmp_path):
    found = {}

    def read(name):
        (tmp_path / name).write_text(name)
        found[name] = {isolation.isolated(Path.read_text, tmp_path / name) for _ in range(20)}

    threads = [threading.Thread(target=read, args=(name,)) for name in "abc"]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert found == {name: {name} for name in "abc"}
    for child in isolation._idle[os.getpid()]:
        child.kill()
        child.wait()
    assert isolation.isolated(Path.read_text, tmp_path / "a") == "a"
