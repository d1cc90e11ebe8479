"""Three users on one real server, among damaged uploads, dropped clients, a disk that fills, and random kills.

In the second half the server and its runner are spared, since a restart would hide their growth in memory.
"""

import argparse
import logging
import os
import random
import shutil
import subprocess
import sys
import threading
import time
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import grpc
import numpy as np
import pandas as pd
import psutil
from grpc import StatusCode

import obn_dist
from obn_dist.service.status import ServiceError
from scripts.verify.targets import check, heading, row, verify
from tests.service.harness import (
    ENDLESS,
    Server,
    assert_same_result,
    chunk,
    eventually,
    fill_disk,
    header,
    small_disk,
)

USERS = ("anna", "ben", "chloe")
DISK_MB = 200
MOST_GROWTH = 1.1
MIX = {
    "small": ("network.csv", {"bootstrap": 10}),
    "longer": ("network.csv", {"bootstrap": 150, "seed": 1}),
    "exact": ("network.csv", {"bootstrap": 20, "search": "exact"}),
    "groups": ("network.csv", {"bootstrap": 10, "by": "site"}),
    "pc with gaps": ("gaps.csv", {"bootstrap": 10, "method": "pc"}),
    "traits": ("scale.csv", {"bootstrap": 20}),
    "no traits": ("scale.csv", {"bootstrap": 20, "traits": "none"}),
}


def write_surveys(folder):
    rng = np.random.default_rng(0)
    data = obn_dist.simulate(items=6, rows=400, seed=1, edge_probability=0.5).data
    data.assign(site=["north", "south"] * 200).to_csv(folder / "network.csv", index=False)
    data.astype("Int64").mask(rng.random(data.shape) < 0.05).to_csv(folder / "gaps.csv", index=False)
    scale = np.digitize(rng.normal(size=(400, 1)) + 0.8 * rng.normal(size=(400, 6)), [-1.2, -0.4, 0.4, 1.2]) + 1
    pd.DataFrame(scale).add_prefix("T").to_csv(folder / "scale.csv", index=False)
    (folder / "noise.sav").write_bytes(b"$FL2" + rng.bytes(4000))
    if shared := os.environ.get("OBN_REFERENCE_DIR"):
        shutil.copy(Path(shared, "inputs/damaged_crashes_the_reader.sav"), folder)


def parts_of(result):
    return list(getattr(result, "groups", {None: result}).values())


class Visitor:
    """One user, doing one thing after another. Any surprise raises."""

    def __init__(self, name, server, folder, expected, owners):
        self.counts = Counter()
        self._name = name
        self._server = server
        self._folder = folder
        self._expected = expected
        self._owners = owners
        self._token = server.add_user(name)
        self._client = server.client(token=self._token)
        self._rng = random.Random(name)
        self._uncollected = {}

    def _with_room(self, call, *arguments, **options):
        while True:
            try:
                return call(*arguments, **options)
            except ServiceError as error:
                if "disk is full" not in str(error):
                    raise
                self.counts["refusals for a full disk"] += 1
                time.sleep(2)

    def _submit(self, kind, **changes):
        name, settings = MIX[kind]
        options = settings | changes | {"request_id": str(uuid.uuid4())}
        job_id = self._with_room(self._client.submit, self._folder / name, **options)
        self._owners[job_id] = self._name
        self.counts["accepted"] += 1
        return job_id

    def _collect(self, job_id, kind):
        try:
            for pair in zip(parts_of(self._client.result(job_id)), parts_of(self._expected[kind]), strict=True):
                assert_same_result(*pair)
                pd.testing.assert_frame_equal(*(each.loadings for each in pair))
        except ServiceError as error:
            print(error, file=sys.stderr)
            self.counts["lost"] += 1
            return
        except AssertionError as error:
            print(f"Job {job_id}, {kind}: {error}", file=sys.stderr)
            self.counts["different"] += 1
        self.counts["compared"] += 1
        for event in self._client.details(job_id).events:
            if event.text.startswith(("Crashed", "Interrupted", "Paused", "Gave")):
                self.counts[f"events '{event.text.split()[0].strip('.:')}'"] += 1
        self._client.delete(job_id)

    def learn(self):
        kind = self._rng.choice(list(MIX))
        self._collect(self._submit(kind), kind)

    def extend(self):
        job_id = self._client.wait(self._submit("longer", bootstrap=30)).id
        self._with_room(self._client.retry, job_id, bootstrap=MIX["longer"][1]["bootstrap"])
        self._collect(job_id, "longer")

    def hang_up_on_a_watch(self):
        """The job is fetched only at the very end."""
        kind = self._rng.choice(list(MIX))
        self._uncollected[job_id := self._submit(kind)] = kind
        with self._server.client(token=self._token) as client:
            next(client.watch(job_id))

    def hang_up_on_an_upload(self):
        def parts():
            yield header("half.csv", 10**6)
            yield chunk(b"a,b\n1,2\n")
            time.sleep(0.2)
            raise ConnectionAbortedError

        with self._server.raw(self._token) as call, suppress(grpc.RpcError):
            call("SubmitJob", parts())

    def send_a_damaged_file(self):
        try:
            self._with_room(self._client.submit, self._rng.choice(sorted(self._folder.glob("*.sav"))))
        except ServiceError as error:
            assert error.status is StatusCode.INVALID_ARGUMENT, error
        else:
            raise AssertionError("a damaged file was accepted")

    def cancel_a_huge_job(self):
        job_id = self._submit("small", **ENDLESS)
        self.learn()
        self.counts["lost"] += self._client.cancel(job_id).state != "cancelled"
        self._client.delete(job_id)

    def look_for_others_jobs(self):
        self.counts["seen"] += sum(status.user != self._name for status in self._client.jobs())
        for job_id in [job_id for job_id, owner in list(self._owners.items()) if owner != self._name][-3:]:
            try:
                self._rng.choice([self._client.status, self._client.details, self._client.cancel])(job_id)
                self.counts["seen"] += 1
            except ServiceError as error:
                assert error.status is StatusCode.NOT_FOUND, error

    def visit(self, over):
        others = [
            self.extend,
            self.hang_up_on_a_watch,
            self.hang_up_on_an_upload,
            self.send_a_damaged_file,
            self.cancel_a_huge_job,
            self.look_for_others_jobs,
        ]
        with self._client:
            while not over.is_set():
                action = self._rng.choice([self.learn] * 4 + others)
                action()
                self.counts[action.__name__.replace("_", " ")] += 1
            for job_id, kind in self._uncollected.items():
                self._collect(job_id, kind)
        return self.counts


def mishaps(server, rng):
    """Those that the server and its runner live through, and the others."""

    def kill_one(processes):
        if processes:
            rng.choice(processes).kill()

    def fill_the_disk():
        for _ in range(40):
            fill_disk(server.state / "filler")
            time.sleep(0.2)
        (server.state / "filler").unlink()

    def kill_the_server():
        server.kill_switch(runner_too=rng.random() < 0.5)()
        server.start()

    mild = {
        "job's process killed": lambda: kill_one(server.job_processes()),
        "Ray worker killed": lambda: kill_one([each for each in server.family() if each.name().startswith("ray::")]),
        "disk filled": fill_the_disk,
    }
    severe = {
        "server killed": kill_the_server,
        "runner killed": lambda: server.runner().kill(),
        "runner frozen": lambda: server.runner().suspend(),
        "Ray's files removed": lambda: shutil.rmtree(server.ray_folder(), ignore_errors=True),
    }
    return mild, severe


def disturb(server, seconds, visits):
    """Gives the mishaps, and the memory of server and runner through the second half."""
    rng, counts, memory = random.Random(0), Counter(), []
    mild, severe = mishaps(server, rng)
    start, pending = time.monotonic(), []
    while (share := (time.monotonic() - start) / seconds) < 1 and not any(visit.done() for visit in visits):
        time.sleep(rng.uniform(3, 9))
        eventually(server.is_ready)
        allowed = mild | severe if share < 0.45 else mild
        pending = [name for name in pending if name in allowed] or rng.sample(list(allowed), len(allowed))
        name, runner = pending.pop(), server.runner()
        if share > 0.55:
            memory.append([process.memory_info().rss / 1e6 for process in (server.family()[0], runner)])
        with suppress(psutil.NoSuchProcess):
            allowed[name]()
            counts[name] += 1
        if name in severe:
            eventually(lambda old=runner: not old.is_running() or old.status() == psutil.STATUS_ZOMBIE)
    return counts, np.array(memory)


def soak(folder, minutes):
    logging.getLogger("obn_dist").setLevel(logging.ERROR)
    logging.getLogger("grpc").setLevel(logging.CRITICAL)
    write_surveys(folder)
    expected = {
        kind: obn_dist.learn(folder / name, workers=1, progress=False, **settings)
        for kind, (name, settings) in MIX.items()
    }
    assert expected["traits"].summary["traits"], "the scale must show its trait"
    (folder / "users.toml").touch()
    over, owners = threading.Event(), {}
    with Server(folder, "--users", folder / "users.toml") as server, ThreadPoolExecutor(len(USERS)) as threads:
        visits = [threads.submit(Visitor(name, server, folder, expected, owners).visit, over) for name in USERS]
        try:
            happened, memory = disturb(server, 60 * minutes, visits)
        finally:
            over.set()
        counts = sum((visit.result() for visit in visits), Counter())
        left = server.job_folders()

    heading("What happened", "Times")
    for name, times in [*sorted(happened.items()), *sorted(counts.items())]:
        row(name, times)
    heading("Check", "Found", "Target")
    check("Accepted jobs lost", f"{counts['lost']} of {counts['accepted']}", "0", not counts["lost"])
    equal = counts["compared"] - counts["different"]
    check(
        "Results equal to an undisturbed run's",
        f"{equal} of {counts['compared']}",
        "all",
        0 < equal == counts["compared"],
    )
    check("Sightings of another user's job", counts["seen"], "0", not counts["seen"])
    check("Folders left behind", len(left), "0", not left)
    check("Tracebacks in the log", server.log.count("Traceback"), "0", "Traceback" not in server.log)
    if "Traceback" in server.log:
        print(server.log[server.log.index("Traceback") - 500 :][:5000], file=sys.stderr)
    early, *_, late = (np.median(part, axis=0) for part in np.array_split(memory, 3))
    for name, before, after in zip(("server", "runner"), early, late, strict=True):
        figure = f"{before:.0f}, then {after:.0f} MB"
        check(f"Memory of the {name}", figure, f"within {MOST_GROWTH - 1:.0%}", after <= MOST_GROWTH * before)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=15)
    parser.add_argument("--folder", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.folder:
        verify(lambda: soak(arguments.folder, arguments.minutes))
    with TemporaryDirectory() as scratch:
        # This script runs again where the small disk is mounted, so that the disk outlasts a killed server.
        launcher = small_disk(Path(scratch, "state"), DISK_MB) or sys.exit("This user cannot mount a small disk.")
        sys.exit(subprocess.call([*launcher, sys.executable, "-m", __spec__.name, *sys.argv[1:], "--folder", scratch]))


if __name__ == "__main__":
    main()
