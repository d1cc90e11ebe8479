"""A Ray of our own: on loopback only, with no request off the machine and nothing left behind."""

import os
import secrets
import site
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

from obn_dist.errors import InputError
from obn_dist.kernels.jit import cache_root

_LONGEST_TEMP_PATH = 20
"""Ray puts sockets some 80 characters below it, and a socket's path must stay under 104."""
_OBJECT_STORE_BYTES = 2**30
"""Reserved, not used, until a survey is placed there. Ray spills what does not fit."""
_SMALLEST_OBJECT_STORE_BYTES = 80 * 2**20


def obstacle() -> str | None:
    """Why no Ray of our own may be started here, if that is known beforehand."""
    if sys.platform == "win32":
        # The keeper and the guards against outside look-ups rest on sessions and on HOME.
        return "it is not safe on Windows"
    import resource

    # Ray reserves many gigabytes of addresses, and aborts the whole program if it is refused them.
    limited = resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY
    return "this program's memory is limited with ulimit -v" if limited else None


def _token_environment() -> dict[str, str]:
    """Ray reads its token once per process, so we keep to the user's own, or to one made up for good."""
    token_file = Path(os.environ.get("RAY_AUTH_TOKEN_PATH") or Path.home() / ".ray" / "auth_token")
    if os.access(token_file, os.R_OK):
        return {"RAY_AUTH_TOKEN_PATH": str(token_file.absolute())}
    return {"RAY_AUTH_TOKEN": os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))}


def private_folder() -> Path:
    """A new home for one Ray."""
    parent = tempfile.gettempdir()
    folder = Path(tempfile.mkdtemp(prefix="obn-", dir=parent if len(parent) <= _LONGEST_TEMP_PATH else "/tmp"))
    # Without this file Ray's head asks three clouds' metadata services where it runs, even with statistics off.
    (folder / "ray_bootstrap_config.yaml").write_text("{}\n")
    return folder


def private_environment(folder: Path) -> dict[str, str]:
    """For Ray's processes, with their home in a `private_folder`."""
    return {
        **os.environ,
        **_token_environment(),
        "HOME": str(folder),
        "TMPDIR": str(folder),
        "RAY_TMPDIR": str(folder),
        "PYTHONPATH": os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path),
        # These two would otherwise move with HOME.
        "PYTHONUSERBASE": site.getuserbase(),
        "OBN_CACHE_DIR": str(cache_root().absolute()),
        # Despite its name, this is Ray's switch for listening on loopback only.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
        "OPENBLAS_NUM_THREADS": "1",
        # Enough to keep a server responsive. At Ray's own 15, any other busy program starves the run.
        "RAY_worker_niceness": "3",
    }


@contextmanager
def embedded_ray(cores: int) -> Iterator[str]:
    """Start Ray and give its address."""
    if reason := obstacle():
        raise InputError(f"Ray cannot start here, since {reason}.")
    folder = private_folder()
    store = max(_SMALLEST_OBJECT_STORE_BYTES, min(_OBJECT_STORE_BYTES, psutil.virtual_memory().available // 4))
    keeper = Path(__file__).with_name("keeper.py")
    with (
        tempfile.TemporaryFile("w+") as complaints,
        subprocess.Popen(
            [sys.executable, "-P", keeper, str(cores), str(store)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=complaints,
            text=True,
            cwd=folder,
            env=private_environment(folder),
            # Ctrl-C is for our caller, which then closes the keeper's input.
            start_new_session=True,
        ) as process,
    ):
        import ray  # noqa: F401  Slow, and needed next: better while the keeper is starting.

        assert process.stdout is not None
        address = process.stdout.readline().strip()
        if not address:
            complaints.seek(0)
            cause = "".join(complaints.read().strip().splitlines()[-1:])
            raise InputError(f"Ray did not start: {cause}")
        yield address
