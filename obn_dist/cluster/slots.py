"""Fair shares of a pool's cores: equal CPU time for each user, and within that for each of the user's runs."""

import threading
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary


@dataclass(eq=False)
class Lane:
    """One run's place in the queue."""

    wake: Callable[[], None]
    user: str = ""


@dataclass
class _Account:
    spent: float = 0.0
    lanes: WeakKeyDictionary[Lane, float] = field(default_factory=WeakKeyDictionary)
    """What each run has spent."""
    level: float = 0.0
    """What the run that had this user's last turn had spent by then."""


class Slots:
    """Start-time fair queueing: a free slot goes to whoever in line has spent the fewest seconds.

    Whoever joins the line is raised to the level of the last turn, so time away earns no credit.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._held = 0
        self._line: list[Lane] = []
        self._accounts: dict[str, _Account] = defaultdict(_Account)
        self._level = 0.0

    def _first(self) -> Lane:
        accounts = self._accounts
        return min(self._line, key=lambda lane: (accounts[lane.user].spent, accounts[lane.user].lanes[lane]))

    def _wake_first(self, unless: Lane | None = None) -> None:
        if self._line and (first := self._first()) is not unless:
            first.wake()

    def _charge(self, lane: Lane, seconds: float) -> None:
        account = self._accounts[lane.user]
        account.spent += seconds
        account.lanes[lane] += seconds

    def take(self, lane: Lane, capacity: int, seconds: float) -> bool:
        """For a task of about `seconds`. The lane stays in line, and is woken when its turn may have come."""
        with self._lock:
            account = self._accounts[lane.user]
            if lane not in self._line:
                self._line.append(lane)
                account.spent = max(account.spent, self._level)
                account.lanes[lane] = max(account.lanes.get(lane, 0.0), account.level)
            if self._held >= capacity:
                return False
            granted = self._first() is lane
            if granted:
                self._held += 1
                self._level, account.level = account.spent, account.lanes[lane]
                self._charge(lane, seconds)
            if self._held < capacity:
                self._wake_first(unless=lane)
            return granted

    def give_back(self, lane: Lane, overrun: float = 0.0) -> None:
        """`overrun` is the measured seconds less the expected."""
        with self._lock:
            self._held -= 1
            self._charge(lane, overrun)
            self._wake_first()

    def step_aside(self, lane: Lane) -> None:
        with self._lock:
            if lane in self._line:
                self._line.remove(lane)
                self._wake_first()
