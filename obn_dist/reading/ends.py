"""A level that adjoins its scale, yet may mean no answer: 0 before 1 to 5, or a last label in unknown words."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from statistics import NormalDist, median

from obn_dist.reading.names import stem
from obn_dist.reading.off_scale import is_cliff
from obn_dist.reading.patterns import trend
from obn_dist.reading.scale import Scale, Step
from obn_dist.reading.wording import (
    Labels,
    by_numbers,
    by_words,
    certain_ranks,
    is_worded,
    likeness,
    mirroring,
    word_count,
)
from obn_dist.survey.cells import Level

_MOST_SHARE = 0.25
_RARE = 0.03
_MOST_IN_A_ROW = 3
_CUSTOMARY_TOPS = {(1, 6), (1, 8), (1, 11), (0, 11)}
"""The lowest level of a common scale, and the code after its highest."""


@dataclass(frozen=True, eq=False)
class _End:
    scale: Scale
    steps: list[Step]
    """From this end inward."""
    labels: Labels
    is_low: bool

    @property
    def numbers(self) -> list[float | None]:
        return by_numbers(self.labels).ranks

    @property
    def is_open(self) -> bool:
        """Whether the end level could be a missing code at all."""
        end, inner, opposite = self.labels[0], self.labels[1], self.labels[-1]
        if self.scale.count(self.steps[0]) >= _MOST_SHARE * sum(self.scale.answers.values()):
            return False
        if is_worded(end):
            anchors_only = is_worded(opposite) and not is_worded(inner)
            return by_words(self.labels).ranks[0] is None and not anchors_only
        return self.numbers[:2] == [0, 1] if self.is_low else (self.numbers[0] or 0.5) % 1 == 0

    @property
    def is_customary(self) -> bool:
        return self.is_low or is_worded(self.labels[0]) or (self.numbers[-1], self.numbers[0]) in _CUSTOMARY_TOPS

    @property
    def looks_odd(self) -> bool:
        """Whether the label spoils a pattern that the others follow, in whatever language."""
        end, *rest = self.labels
        if len(rest) < 4 or not is_worded(end):
            return False
        if not all(map(is_worded, rest)):
            return is_worded(rest[0]) == is_worded(rest[-1]) and not is_worded(rest[1])
        mirrored = mirroring(tuple(rest)) > max(0.5, mirroring(self.labels) + 0.1)
        return (mirrored and likeness(end, rest[-1]) < likeness(rest[0], rest[-1]) - 0.2) or (
            word_count(end) > 1 == max(map(word_count, rest)) and not any(label in end for label in rest)
        )


def doubtful_ends(items: Sequence[Scale]) -> dict[Scale, list[Level]]:
    """Items with the same end are judged together. Behind one doubtful level there may be another."""
    ordered = sorted((item for item in items if item.is_ordered), key=lambda item: item.column.name)
    found: dict[Scale, list[Level]] = {}
    passed: dict[Scale, list[Level]] = {item: [] for item in ordered}
    for _ in range(_MOST_IN_A_ROW):
        pools = defaultdict(list)
        for item, without in passed.items():
            for end in _ends(item, without):
                pools[end.is_low, *end.labels[:2], end.labels[-1]].append(end)
        doubtful, unproven = _judge(list(pools.values()), ordered)
        # A 9 may be too rare to judge, and then shares the verdict on the 8 before it.
        behind = [end for end in unproven if not end.is_low and end.labels[0] in ("8", "9")]
        passed = {end.scale: passed[end.scale] for end in (*doubtful, *behind)}
        for end in (*doubtful, *behind):
            passed[end.scale].append(end.steps[0].code)
        found |= {end.scale: list(passed[end.scale]) for end in doubtful}
    return found


def _ends(item: Scale, without: list[Level]) -> Iterator[_End]:
    steps = [step for step in item.steps if step.code not in without and item.count(step)]
    labels = tuple(step.label for step in steps)
    ranks = list(certain_ranks(labels) or ())
    # Codes that contradict their labels have their ends elsewhere.
    if len(steps) >= 3 and not item.declared and ranks in (sorted(ranks), sorted(ranks, reverse=True)):
        yield _End(item, steps, labels, is_low=True)
        yield _End(item, steps[::-1], labels[::-1], is_low=False)


def _judge(pools: list[list[_End]], items: Sequence[Scale]) -> tuple[list[_End], list[_End]]:
    """The ends in doubt, and the rare ones that nothing bears out.

    Counts or labels raise a doubt unless the other answers dispel it. Those alone can raise one too.
    """
    # Where most items have many answers at an end, it is a level in the others too.
    pools = [ends for pool in pools if 2 * len(ends := [end for end in pool if end.is_open]) > len(pool)]
    doubtful, undecided = [], []
    for pool in pools:
        first = pool[0]
        outer, edge, inner = (sum(end.scale.count(end.steps[at]) for end in pool) for at in range(3))
        ends_other_scales = is_worded(first.labels[0]) and any(
            other.labels[0] == first.labels[0] and set(other.labels[1:]).isdisjoint(first.labels[1:])
            for other, *_ in pools
        )
        hinted = (first.is_customary and _is_abrupt(pool) and not _lacks_higher_levels(pool, items)) or (
            outer < 1.2 * edge and (first.looks_odd or ends_other_scales)
        )
        found = trend([(end.scale, end.steps[0].code) for end in pool], _nearest(first.scale, items))
        # A true 0 can mark people who lack one kind of symptom altogether, and are average otherwise.
        peters_out = inner > 2 * edge > 4 * outer
        may_be_none = first.is_low and (peters_out or not _is_even(pool))
        if (found.breaks and not may_be_none) or (hinted and not found.continues):
            doubtful += pool
        elif not found.continues and (is_worded(first.labels[0]) or is_cliff(outer, edge, inner, steepness=1)):
            undecided += pool
    # A code that is in doubt in one set of questions is so in the next.
    codes = {(end.is_low, end.labels[0]) for end in doubtful}
    doubtful += [end for end in undecided if (end.is_low, end.labels[0]) in codes]
    return doubtful, [end for end in undecided if (end.is_low, end.labels[0]) not in codes]


def _is_abrupt(pool: list[_End]) -> bool:
    """Whether the end is rare, and far rarer than a bell curve through the next levels would make it."""
    outer, edge, inner = (sum(end.scale.count(end.steps[at]) for end in pool) for at in range(3))
    total = sum(end.scale.count(step) for end in pool for step in end.steps)
    if outer > _RARE * total or not is_cliff(outer, edge, inner):
        return False
    if outer + edge + inner == total:
        return is_cliff(outer, edge, inner, steepness=25)
    first, second, third = (NormalDist().inv_cdf(size / total) for size in accumulate((outer + 1, edge - 1, inner)))
    return second - first > 1.3 * (third - second)


def _lacks_higher_levels(pool: list[_End], items: Sequence[Scale]) -> bool:
    """Whether most items of the same name go on beyond this top, which is then just where the answers ran out."""
    first, own = pool[0], {end.scale for end in pool}
    if first.is_low or first.scale.has_words:
        return False
    family, top = stem(first.scale.column.name), max(first.scale.numbers)
    tops = [
        item.steps[-1].code for item in items if item not in own and item.steps and stem(item.column.name) == family
    ]
    return sum(not isinstance(code, str) and top < code <= top + 4 for code in tops) > len(pool)


def _is_even(pool: list[_End]) -> bool:
    """Whether the items have about equally many answers at this end, as they have skipped questions."""
    sizes = [end.scale.count(end.steps[0]) for end in pool]
    return max(sizes) <= 2 * median(sizes) + 2 and 2 * min(sizes) + 2 >= median(sizes)


def _nearest(item: Scale, items: Sequence[Scale]) -> Sequence[Scale]:
    """Those next to it by name, which most likely ask about the same thing."""
    start = max(0, items.index(item) - 10)
    return [*items[start:], *items[:start]]
