"""A real server under load: latency, many clients, memory, cancelling and a large upload."""

import logging
import multiprocessing
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import psutil

import obn_dist
from tests.service.harness import ENDLESS, Server, eventually, progress_past

CLIENTS, JOBS, HUGE_JOBS = 20, 200, 50
SMALL = {"bootstrap": 10}
UPLOAD_ROWS, UPLOAD_COLUMNS = 1_000_000, 100


def _row(measure: str, figure: str, target: str = "") -> None:
    print(f"| {measure} | {figure} | {target} |", flush=True)


def _time_status_calls(address: str, job_id: str, started: Any, stop: Any) -> list[float]:
    seconds = []
    with obn_dist.Client(address) as client:
        client.status(job_id)
        started.set()
        while not stop.wait(0.02):
            start = time.perf_counter()
            client.status(job_id)
            seconds.append(time.perf_counter() - start)
    return seconds


@contextmanager
def _status_calls_timed(server: Server, job_id: str, during: str) -> Iterator[None]:
    """From a process of its own, so that it measures the server and not this script's other threads."""
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, ProcessPoolExecutor(1, context) as prober:
        started, stop = manager.Event(), manager.Event()
        timing = prober.submit(_time_status_calls, server.address, job_id, started, stop)
        started.wait()
        psutil.cpu_percent()
        try:
            yield
        finally:
            stop.set()
        busy = psutil.cpu_percent()
        median, tail = 1000 * np.quantile(timing.result(), [0.5, 0.99])
    _row(
        f"Status call {during}, cores {busy:.0f}% busy: median, 99th percentile",
        f"{median:.1f}, {tail:.1f} ms",
        "50 ms",
    )


def _memory(server: Server) -> str:
    front, runner = (process.memory_info().rss / 1e6 for process in (server.family()[0], server.runner()))
    return f"{front:.0f} + {runner:.0f} MB"


def _small_job_seconds(client: obn_dist.Client, data: Path) -> float:
    seconds = []
    for seed in range(11):
        start = time.perf_counter()
        client.learn(data, seed=seed, progress=False, **SMALL)
        seconds.append(time.perf_counter() - start)
    return float(np.median(seconds))


def _two_users(folder: Path, small: Path, huge: Path) -> None:
    folder.mkdir()
    (folder / "users.toml").touch()
    with (
        Server(folder, "--users", folder / "users.toml") as server,
        server.client(token=server.add_user("greedy")) as greedy,
        server.client(token=server.add_user("modest")) as modest,
    ):
        alone = _small_job_seconds(modest, small)
        jobs = [greedy.submit(huge, seed=seed, **ENDLESS) for seed in range(HUGE_JOBS)]
        progress_past(greedy, jobs[0])
        beside = _small_job_seconds(modest, small)
    figure = f"{beside:.2f} s, {beside / alone:.1f} times its time alone"
    _row(f"Small job beside another user's {HUGE_JOBS} huge ones: median", figure, "3 times")


def _many_clients(server: Server, data: Path, probed: str) -> None:
    def one_job(seed: int) -> str:
        with server.client() as client:
            return client.wait(client.submit(data, seed=seed, **SMALL)).state

    states, memory = [], []
    with _status_calls_timed(server, probed, "among those jobs"), ThreadPoolExecutor(CLIENTS) as clients:
        start = time.perf_counter()
        for done, state in enumerate(clients.map(one_job, range(JOBS)), 1):
            states.append(state)
            if done % (JOBS // 4) == 0:
                memory.append(_memory(server))
        seconds = time.perf_counter() - start
        _row(
            f"{JOBS} small jobs from {CLIENTS} clients", f"{states.count('succeeded')} finish in {seconds:.0f} s", "all"
        )
    _row("Memory of server + runner after each quarter of them", ", ".join(memory), "flat")


def _is_working(server: Server) -> bool:
    with suppress(psutil.NoSuchProcess):
        return any("obn_task" in process.name() for process in server.family())
    return True


def _huge_job(server: Server, client: obn_dist.Client, folder: Path, small: Path) -> None:
    obn_dist.simulate(items=24, rows=400).data.to_csv(folder / "huge.csv", index=False)
    job_id = client.submit(folder / "huge.csv", **ENDLESS)
    next(status for status in client.watch(job_id) if status.done)
    with _status_calls_timed(server, job_id, "beside a huge job"):
        time.sleep(6)
    start = time.perf_counter()
    client.learn(small, progress=False, **SMALL)
    _row("Small job beside a huge one", f"{time.perf_counter() - start:.2f} s")
    start = time.perf_counter()
    client.cancel(job_id)
    eventually(lambda: not _is_working(server))
    _row("From cancelling the huge job to idle workers", f"{time.perf_counter() - start:.2f} s", "seconds")


def _large_upload(server: Server, client: obn_dist.Client, path: Path) -> None:
    cells = np.full((UPLOAD_ROWS, 2 * UPLOAD_COLUMNS), ord(","), np.uint8)
    cells[:, ::2] = np.random.default_rng(0).integers(ord("1"), ord("6"), (UPLOAD_ROWS, UPLOAD_COLUMNS), np.uint8)
    cells[:, -1] = ord("\n")
    path.write_bytes(",".join(f"Q{at}" for at in range(UPLOAD_COLUMNS)).encode() + b"\n" + cells.tobytes())
    start = time.perf_counter()
    job_id = client.submit(path, columns="Q0,Q1,Q2", bootstrap=0)
    seconds = time.perf_counter() - start
    rows = client.result(job_id).summary["rows_used"]
    figure = f"accepted in {seconds:.1f} s; {rows:,} rows analysed; memory then {_memory(server)}"
    _row(f"Upload of {path.stat().st_size / 1e6:.0f} MB", figure, "works")


def main() -> None:
    logging.getLogger("obn_dist").setLevel(logging.ERROR)
    print("| Measure | Figure | Target |\n|---|---|---|")
    with TemporaryDirectory() as scratch, Server(Path(scratch)) as server, server.client() as client:
        folder = Path(scratch)
        small = folder / "small.csv"
        obn_dist.simulate(items=5, rows=300, seed=1, edge_probability=0.5).data.to_csv(small, index=False)
        first = client.wait(client.submit(small, **SMALL))
        seconds = _small_job_seconds(client, small)
        _row("Small job (5 items, 300 rows, 10 resamples), upload to result: median", f"{seconds:.2f} s", "0.5 s")
        _many_clients(server, small, first.id)
        _huge_job(server, client, folder, small)
        _large_upload(server, client, folder / "large.csv")
        _two_users(folder / "shared", small, folder / "huge.csv")


if __name__ == "__main__":
    main()
