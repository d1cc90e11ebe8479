"""Which jobs run, and which wait.

Jobs are ranked by cost in tenfold steps, and each rank has its own seats. A job that runs longer than its rank
allows moves up, whatever was guessed. So nobody waits for a job much longer than their own.
"""

import asyncio
import math
from bisect import insort
from collections import Counter, defaultdict
from dataclasses import dataclass, field

_LOWEST_RANK_S = 3.0
_SECONDS_PER_SIZE = 2e-6
"""The default method's, on a core shared four ways. Guessing high spares most jobs the move."""


def rank_of(size: float, run_s: float) -> int:
    seconds = max(size * _SECONDS_PER_SIZE, run_s, _LOWEST_RANK_S)
    return math.ceil(math.log10(seconds / _LOWEST_RANK_S))


@dataclass(eq=False)
class Ticket:
    user: str
    number: int
    rank: int
    seated: asyncio.Event = field(default_factory=asyncio.Event)


class Queue:
    """A free seat goes to the user who has the fewest. A user who has none in a rank gets an extra one."""

    def __init__(self, seats: int) -> None:
        self._seats = seats
        self._waiting: dict[int, list[Ticket]] = defaultdict(list)
        self._seated: dict[int, Counter[str]] = defaultdict(Counter)

    def join(self, ticket: Ticket) -> None:
        insort(self._waiting[ticket.rank], ticket, key=lambda each: each.number)
        self._fill(ticket.rank)

    def leave(self, ticket: Ticket) -> None:
        if ticket.seated.is_set():
            ticket.seated.clear()
            self._seated[ticket.rank][ticket.user] -= 1
            self._fill(ticket.rank)
        elif ticket in self._waiting[ticket.rank]:
            self._waiting[ticket.rank].remove(ticket)

    def move(self, ticket: Ticket, rank: int) -> None:
        self.leave(ticket)
        ticket.rank = rank
        self.join(ticket)

    def position(self, ticket: Ticket) -> int:
        """From 1, or 0 if it is not waiting. Other users' jobs do not count: users take turns."""
        own = [each for each in self._waiting[ticket.rank] if each.user == ticket.user]
        return own.index(ticket) + 1 if ticket in own else 0

    def _fill(self, rank: int) -> None:
        waiting, seated = self._waiting[rank], self._seated[rank]
        while waiting:
            first = min(waiting, key=lambda ticket: seated[ticket.user])
            if seated[first.user] and seated.total() >= self._seats:
                return
            waiting.remove(first)
            seated[first.user] += 1
            first.seated.set()
