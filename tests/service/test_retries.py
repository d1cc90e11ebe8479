"""Queueing, trying again and retention, against a scripted runner: real crashes take too long to repeat."""

import asyncio
from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from obn_dist.service import jobs as jobs_module
from obn_dist.service.jobs import Jobs
from obn_dist.service.options import Limits
from obn_dist.service.queue import Queue, Ticket
from obn_dist.service.status import JobStatus, State
from obn_dist.service.store import Record, open_store
from obn_dist.service.users import OPERATOR


class ScriptedRunner:
    def __init__(self, script):
        self.script = script
        self.ready = asyncio.Event()
        self.ready.set()

    async def ask(self, verb, record, folder, on_progress):
        event, done = self.script.pop(0) if self.script else await asyncio.Future()
        on_progress({"done": done, "total": 9, "edges": []})
        return {"event": event, "message": "It died."}


def new_record(store, job_id):
    store.folder(job_id).upload.mkdir(parents=True)
    return Record(JobStatus(job_id, "", "a.csv", datetime.now(UTC)), {"bootstrap": 9}, size=1)


@pytest.mark.parametrize(
    ("script", "state"),
    [
        ([("crashed", 1)] * 3, "failed"),
        ([("crashed", 2), ("crashed", 1), ("crashed", 2)], "failed"),
        ([*(("crashed", done) for done in range(6)), ("done", 9)], "succeeded"),
        ([("stopped", 0)] * 5 + [("done", 9)], "succeeded"),
        ([("refused", 0)], "failed"),
    ],
)
def test_only_its_own_crashes_without_progress_count_against_a_job(tmp_path, script, state):
    async def last_status(store):
        jobs = Jobs(store, ScriptedRunner(script), Limits())
        record = await jobs.accept(new_record(store, "job"), OPERATOR)
        return [status async for status in jobs.watch(record)][-1]

    with open_store(tmp_path) as store:
        status = asyncio.run(last_status(store))
        assert (status.state, script) == (state, [])
        assert ("It died." in status.error) == (state == "failed")
        assert [record.status for record in store.recover()] == [status]
        assert store.folder("job").upload.exists()


@pytest.mark.parametrize(("keep_days", "kept"), [(None, ["old", "recent", "running"]), (7, ["recent", "running"])])
def test_retention_is_off_unless_set_and_counts_from_the_end(tmp_path, monkeypatch, keep_days, kept):
    monkeypatch.setattr(jobs_module, "UPKEEP_S", 0)
    long_ago = datetime.now(UTC) - timedelta(days=30)

    async def serve(store):
        jobs = Jobs(store, ScriptedRunner([]), Limits(keep_days=keep_days))
        upkeep = asyncio.create_task(jobs.keep_up())
        # Saving the start comes after a round of expiry.
        while '"Started."' not in (tmp_path / "jobs.sqlite").read_text(errors="replace"):
            await asyncio.sleep(0.01)
        await asyncio.sleep(0.05)
        upkeep.cancel()
        jobs.suspend()

    with open_store(tmp_path) as store:
        for number, (name, days) in enumerate({"old": 8, "recent": 6, "running": None}.items(), 1):
            record = replace(new_record(store, name), number=number)
            ended = days and datetime.now(UTC) - timedelta(days)
            state = State.SUCCEEDED if ended else State.QUEUED
            store.save(replace(record, status=replace(record.status, created=long_ago, ended=ended, state=state)))
        asyncio.run(serve(store))
        assert sorted(path.name for path in (tmp_path / "jobs").iterdir()) == kept
        assert [record.status.id for record in store.recover()] == kept


@given(st.lists(st.tuples(st.sampled_from(["join", "join", "leave", "move"]), st.sampled_from("abc")), max_size=60))
def test_no_seat_stays_free_and_no_user_waits_without_one(steps):
    queue, tickets = Queue(seats=2), []
    for number, (step, user) in enumerate(steps):
        own = [ticket for ticket in tickets if ticket.user == user]
        if step == "join":
            tickets.append(Ticket(user, number, rank=0))
            queue.join(tickets[-1])
        elif own and step == "leave":
            queue.leave(own[0])
            tickets.remove(own[0])
        elif own:
            queue.move(own[-1], own[-1].rank + 1)
        for rank in {ticket.rank for ticket in tickets}:
            seated = Counter(ticket.user for ticket in tickets if ticket.rank == rank and ticket.seated.is_set())
            waiting = [ticket for ticket in tickets if ticket.rank == rank and not ticket.seated.is_set()]
            assert seated.total() <= 1 + len(seated)
            assert all(seated[ticket.user] and seated.total() >= 2 for ticket in waiting)
            places = [queue.position(ticket) for ticket in waiting if ticket.user == user]
            assert places == list(range(1, len(places) + 1))
