"""What tasks run, in process or on Ray alike: whole draws of a scheme, or some parts of one draw's stage."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from secrets import token_hex
from typing import Any

from obn_dist.analysis.schemes import Scheme
from obn_dist.cluster.score_cache import ScoreExchange
from obn_dist.learners.protocol import solve

_KEEP_S = 60
"""A worker is not told when a run ends, and must not hold on to its survey."""
_TRADE_EVERY_S = 0.03
_WORK_PER_TRADE = 4
"""In multiples of the last trade's time, so that workers ask less of an actor that is busy."""


@dataclass(eq=False)
class _KeptDraw:
    """A draw that is kept between the tasks of one search, with the scores that it has gathered."""

    key: str
    drawn: Any
    trader: str = field(default_factory=lambda: token_hex(8))
    """Its name at the score cache."""
    trade_due: float = 0.0

    def trade(self, exchange: ScoreExchange) -> ScoreExchange | None:
        """The exchange, unless it has failed."""
        start = time.monotonic()
        news = exchange(self.trader, self.drawn.scores.export())
        end = time.monotonic()
        self.trade_due = end + max(_TRADE_EVERY_S, _WORK_PER_TRADE * (end - start))
        if news is None:
            return None
        if news.size:
            self.drawn.scores.absorb(news)
        return exchange


_idle: dict[_KeptDraw, threading.Timer] = {}
_lock = threading.Lock()


def _drop(kept: _KeptDraw) -> None:
    with _lock:
        _idle.pop(kept, None)


@contextmanager
def _borrowed(key: str, draw: Callable[[], Any]) -> Iterator[_KeptDraw]:
    """One that no other thread is using. No more are kept than tasks have run at once."""
    with _lock:
        kept = next((idle for idle in _idle if idle.key == key), None)
        if _idle:
            _idle.pop(kept or next(iter(_idle))).cancel()
    kept = kept or _KeptDraw(key, draw())
    yield kept
    timer = threading.Timer(_KEEP_S, _drop, (kept,))
    timer.daemon = True
    with _lock:
        _idle[kept] = timer
    timer.start()


def run_block(scheme: Scheme, block: range) -> tuple[Any, Counter[str]]:
    values = []
    counts: Counter[str] = Counter()
    for index in block:
        drawn = scheme.draw(index)
        values.append(solve(scheme.plan(index), drawn))
        counts.update(scheme.counts(drawn))
    return scheme.collect(values), counts


def run_parts(
    scheme: Scheme,
    index: int,
    key: str,
    run: Callable[[Any, int], Any],
    parts: Sequence[int],
    exchange: ScoreExchange | None,
) -> tuple[list[Any], Counter[str]]:
    with _borrowed(key, lambda: scheme.draw(index)) as kept:
        before, outputs = scheme.counts(kept.drawn), []
        for part in parts:
            if exchange and time.monotonic() > kept.trade_due:
                exchange = kept.trade(exchange)
            outputs.append(run(kept.drawn, part))
        if exchange:
            kept.trade(exchange)
        return outputs, scheme.counts(kept.drawn) - before
