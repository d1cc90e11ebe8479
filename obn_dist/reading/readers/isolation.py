"""Calling a reading library in a child process, since a damaged file can make it crash or loop for ever.

The child is a fresh interpreter, which needs neither fork nor a guarded main module. It serves one call after
another, and ends when its parent closes the pipe.
"""

import atexit
import faulthandler
import gc
import os
import pickle
import signal
import subprocess
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from obn_dist.errors import InputError

Outcome = TypeVar("Outcome")

_LEAST_SECONDS = 120
_SECONDS_PER_BYTE = 1e-4
"""Several times what the slowest format needs, so that only an endless loop runs out of time."""
_MOST_BYTES_TO_STAY = 2**25
"""After a larger file, the child would sit on its memory."""
_START = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"

_idle: dict[int, list["subprocess.Popen[bytes]"]] = {}
"""By the parent's id, since a forked copy of it must not share the pipes."""


class ReaderStoppedError(Exception):
    """The child ended without an answer."""


def isolated(function: Callable[..., Outcome], path: Path, *arguments: Any, **options: Any) -> Outcome:
    """The child imports the function's module, so a light one starts faster."""
    size, child = path.stat().st_size, _take_child()
    assert child.stdin and child.stdout
    keep = False
    try:
        seconds = _LEAST_SECONDS + size * _SECONDS_PER_BYTE
        try:
            pickle.dump((seconds, function, (path.absolute(), *arguments), options), child.stdin)
            child.stdin.flush()
            failure, outcome = pickle.load(child.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            raise ReaderStoppedError("the reading library crashed on it, or ran out of memory") from None
        if failure:
            raise failure
        keep = size <= _MOST_BYTES_TO_STAY
        return outcome
    finally:
        if keep:
            _idle.setdefault(os.getpid(), []).append(child)
        else:
            _end(child)


def _take_child() -> "subprocess.Popen[bytes]":
    with suppress(KeyError, IndexError):
        while (child := _idle[os.getpid()].pop()).poll() is not None:
            _end(child)
        return child
    return subprocess.Popen(
        [sys.executable, "-c", _START, *map(os.path.abspath, sys.path)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        # Windows cannot delete a folder that a process stands in.
        cwd=Path(sys.executable).parent,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
    )


def _end(child: "subprocess.Popen[bytes]") -> None:
    with suppress(OSError), child:
        child.kill()


@atexit.register
def _end_idle() -> None:
    for child in _idle.pop(os.getpid(), []):
        _end(child)


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    warnings.simplefilter("ignore")
    # A parser makes millions of small objects, and none is garbage before it has finished.
    gc.set_threshold(1_000_000)
    answers = os.fdopen(os.dup(1), "wb")
    # What a library prints must not get between the answers.
    os.dup2(2, 1)
    requests = os.fdopen(0, "rb")
    while requests.peek(1):
        pickle.dump(_answer(requests), answers, pickle.HIGHEST_PROTOCOL)
        answers.flush()
        faulthandler.cancel_dump_traceback_later()


def _answer(requests: BinaryIO) -> tuple[Exception | None, Any]:
    try:
        seconds, function, arguments, options = pickle.load(requests)
        faulthandler.dump_traceback_later(seconds, exit=True)
        return None, function(*arguments, **options)
    except (InputError, ImportError, MemoryError, OverflowError) as error:
        return error, None
    except Exception as error:
        # A library's own exception may not survive the pipe.
        return (UnicodeError if isinstance(error, UnicodeError) else ValueError)(str(error)), None
