"""The process that owns an embedded Ray: `python keeper.py CORES OBJECT_STORE_BYTES`, run in Ray's folder.

It prints Ray's address and lives until its standard input closes. That happens however the program that
started it ends, even by SIGKILL, so Ray's processes and folder never outlive that program.
"""

import ctypes
import os
import shutil
import signal
import sys
import threading
import traceback
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import psutil

_PR_SET_CHILD_SUBREAPER = 36
_NEEDLESS = {"monitor.py", "log_monitor.py", "dashboard.py"}
"""The autoscaler, log forwarder and dashboard, which ray.init cannot leave out, and which hold 250 MB."""


def _processes_of_this_session() -> list[psutil.Process]:
    """Orphans too, such as the agents of a killed raylet."""
    found = []
    for process in psutil.process_iter():
        with suppress(OSError, psutil.Error):
            # macOS lists process 0, which to getsid means the caller.
            ours = process.pid not in (0, os.getpid()) and os.getsid(process.pid) == os.getpid()
            if ours and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found


def _clear_away(folder: Path) -> NoReturn:
    # Ray holds nothing worth saving, and its orderly shutdown takes seconds.
    while processes := _processes_of_this_session():
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.kill()
    with suppress(ChildProcessError):
        while True:
            os.wait()
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(0)


def _watch_owner(folder: Path) -> None:
    os.read(sys.stdin.fileno(), 1)
    _clear_away(folder)


def main(cores: int, object_store_bytes: int) -> None:
    folder = Path.cwd()
    if sys.platform == "linux":
        # Ray's orphans become our children. A container often has no init process that would reap them.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    watcher = threading.Thread(target=_watch_owner, args=(folder,))
    watcher.start()
    try:
        import ray

        ray.init(
            address="local",
            num_cpus=cores,
            num_gpus=0,
            # On a machine with a TPU, detecting it would ask the cloud's metadata service.
            resources={"TPU": 0},
            object_store_memory=object_store_bytes,
            include_dashboard=False,
            log_to_driver=False,
            # Ray opens this folder to every user, so it lies inside the private one.
            _temp_dir=str(folder / "r"),
        )
        for child in psutil.Process().children():
            with suppress(psutil.Error):
                if _NEEDLESS.intersection(Path(word).name for word in child.cmdline()[:3]):
                    child.kill()
        # A scheduler signals all of a job's processes. The owner decides when Ray ends.
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        print(ray.get_runtime_context().gcs_address, flush=True)
    except BaseException:
        traceback.print_exc()
        _clear_away(folder)
    watcher.join()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
