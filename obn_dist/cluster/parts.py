"""Problems kept between the tasks of one search, with the scores that they have gathered."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from secrets import token_hex

from obn_dist.learners.protocol import Problem

_KEEP_S = 60
"""A worker is not told when a run ends, and must not hold on to its survey."""


@dataclass(eq=False)
class Held:
    key: str
    problem: Problem
    trader: str = field(default_factory=lambda: token_hex(8))
    """Its name at the score cache."""
    trade_due: float = 0.0


_idle: dict[Held, threading.Timer] = {}
_lock = threading.Lock()


def _drop(held: Held) -> None:
    with _lock:
        _idle.pop(held, None)


@contextmanager
def holding(key: str, build: Callable[[], Problem]) -> Iterator[Held]:
    """A problem that no other thread is using. No more are kept than tasks have run at once."""
    with _lock:
        held = next((idle for idle in _idle if idle.key == key), None)
        if _idle:
            _idle.pop(held or next(iter(_idle))).cancel()
    held = held or Held(key, build())
    yield held
    timer = threading.Timer(_KEEP_S, _drop, (held,))
    timer.daemon = True
    with _lock:
        _idle[held] = timer
    timer.start()
