"""Columns that look like items and hold no answers on a scale. Each kind is one rule in `RULES`."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from obn_dist.arrays import GAP
from obn_dist.reading.names import has_word, mentions, stem
from obn_dist.reading.patterns import cross_table, neighbours_agree, sample_rows
from obn_dist.reading.scale import MOST_RATING_LEVELS, Scale
from obn_dist.reading.wording import Labels, by_words, capitals, is_composed, is_other, is_worded
from obn_dist.survey.cells import fold

CHOICES = "a list of choices without an order"

_FORM_STATUS = {0, 1, 2, "incomplete", "unverified", "complete"}
_FIRST_ROWS = 60
_LEAST_TIES = 10
"""Where chance would give so many rows the same number in two columns, none at all is no accident."""


def find_bookkeeping(items: Sequence[Scale]) -> Iterator[Scale]:
    for item in items:
        name = item.column.name
        is_status = re.search(r"(?i)_complete$|^complete\?", name) and _FORM_STATUS.issuperset(
            fold(value) if isinstance(value, str) else value for value in item.answers
        )
        # A scale of time pressure may be named time1, but does not run to 30.
        is_time = has_word(name, "durations") and max(item.numbers, default=0) > MOST_RATING_LEVELS
        if is_status or is_time or mentions(name, "bookkeeping") or mentions(item.column.notes.text, "bookkeeping"):
            yield item


def _orders(items: Sequence[Scale]) -> Iterator[Scale]:
    """Columns that share out the places 1, 2, 3 and so on, so that no row has the same twice."""
    places = [item for item in items if item.numbers and all(value in range(1, 65) for value in item.answers)]
    if len(places) < 2:
        return
    rows = sample_rows(len(places[0].column))

    def numbers(item: Scale, rows: np.ndarray) -> np.ndarray:
        return item.column.recode(lambda value: int(value) if value in item.answers and value else GAP, rows)

    first = np.array([numbers(item, rows[:_FIRST_ROWS]) for item in places])
    held = (first[:, :, None] == np.arange(1, first.max() + 1)).reshape(len(places), -1).astype(np.float32)
    untied = held @ held.T == 0
    families = [stem(item.column.name) for item in places]
    for at in np.flatnonzero(untied.any(axis=1)).tolist():
        own, chance, partners = numbers(places[at], rows), 0.0, []
        for other in np.flatnonzero(untied[at]).tolist()[:64]:
            table = cross_table(own, numbers(places[other], rows))
            shared = min(table.shape)
            ties = table.sum(axis=1)[:shared] @ table.sum(axis=0)[:shared] / max(1, table.sum())
            # An item and its reversed copy never tie either, on a scale without a midpoint.
            mirror = np.count_nonzero(table) == np.count_nonzero(table.any(axis=1)) > 2
            if other != at and ties >= 2 and not table.trace() and not mirror:
                chance += ties
                partners.append(other)
        is_pair = families.count(families[at]) == 2 and [families[other] for other in partners] == [families[at]] != [
            ""
        ]
        if chance >= _LEAST_TIES and (len(partners) >= max(2, len(places[at].answers) / 2) or is_pair):
            yield places[at]


def _background_boxes(items: Sequence[Scale]) -> Iterator[Scale]:
    """One tick box for each race or language, or one for each answer to any single question."""
    families = defaultdict(list)
    for item in items:
        if len(item.answers) == 2:
            families[stem(item.column.name) or item.column.name.partition("(choice=")[0]].append(item)
    for family, boxes in families.items():
        questions = {box.column.notes.text.partition(" - ")[0].partition("(choice=")[0] for box in boxes}
        is_background = mentions(family, "background_boxes") or (
            len(boxes) > 1 == len(questions) and _asks_background(questions.pop())
        )
        if is_background and len(family.split()) <= 8 and len(boxes) > 1:
            yield from boxes
        elif len(boxes) >= 3:
            ticks = np.array([box.codes(sample_rows(len(box.column))) for box in boxes])
            totals = (ticks == 1).sum(axis=0)[(ticks != GAP).any(axis=0)]
            if len(totals) >= 3 * _LEAST_TIES and totals.max() == 1 and totals.mean() > 0.9:
                yield from boxes


def _asks_background(question: str) -> bool:
    """A long question may ask what people think about race."""
    return len(question.split()) <= 12 and mentions(question, "background_boxes")


def find_choices(items: Sequence[Scale]) -> Iterator[Scale]:
    """Lists such as candidates or parties: nothing in their words or in the answers suggests an order."""
    twins: defaultdict[Labels, list[Scale]] = defaultdict(list)
    for item in items:
        if len(item.steps) >= 3 and not item.column.is_ranked and item.has_words:
            twins[tuple(step.label for step in item.steps)].append(item)
    for labels, members in twins.items():
        if not all(map(is_worded, labels)) or 2 * len(by_words(labels).given) >= len(labels):
            continue
        if any(map(is_other, labels)):
            yield from members
        elif not members[0].guessed and not is_composed(labels):
            # An item that lacks an answer or two still shares the verdict of the fuller ones.
            fullest = max((own for own in twins if set(labels) <= set(own)), key=lambda own: len(twins[own]))
            ordered = neighbours_agree(twins[fullest])
            # With no twin to ask, a capital at the start is enough.
            are_names = all(all(capitals(label)[: None if twins[fullest][1:] else 1] or [False]) for label in labels)
            if ordered is False or (ordered is None and are_names):
                yield from members


RULES: dict[str, Callable[[Sequence[Scale]], Iterator[Scale]]] = {
    "a display order or a ranking": _orders,
    "the survey program's own record": find_bookkeeping,
    "tick boxes for one background question": _background_boxes,
    CHOICES: find_choices,
}
