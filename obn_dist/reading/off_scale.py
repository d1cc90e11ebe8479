"""Numbers that stand off their scale, as undeclared missing codes do."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import groupby, pairwise

_WIDE_CODE = re.compile(r"9+[5-9]|([5-9])\1+")
_NARROW_CODES = {6, 7, 8, 9}
_LONGEST_RATING = 10
_CLEAR_GAP = 3
"""So many unused codes in a row are no accident."""
_SPARSE = 5
"""Next to a level with so few answers, an unused level is to be expected."""
_LEAST_MATES = 2
_CLIFF = 4
"""From one level to the next, the answers seldom thin out so many times faster than they did before."""

Counts = dict[float, int]
_Split = tuple[set[float], set[float]]


def core(values: Iterable[float]) -> list[float]:
    """The values, in order, without those at either end that may be missing codes or slips."""
    return _core(tuple(sorted(values)))


@lru_cache(maxsize=4096)
def _core(values: tuple[float, ...]) -> list[float]:
    kept = _without_wide_codes(list(values))
    while kept and kept[0] < 0 < kept[-1] and kept[0] % 1 == 0 and not _is_two_sided(_before_leap(kept)):
        # A run such as -5 to -1 goes as a whole, or its upper part would pass for half of a scale.
        code = kept.pop(0)
        while code + 1 == kept[0] < 0:
            code = kept.pop(0)
    kept = _before_leap(kept)
    whole = [value for value in kept if value % 1 == 0]
    # A mean that was filled in for a gap.
    return whole if len(whole) >= 3 and all(_is_ragged(value) for value in kept if value % 1) else kept


def customary_codes(measurements: Collection[float]) -> list[float]:
    """Values such as -9 or 999 beyond the rest of a continuous column, whose other outliers may be real."""
    codes = {
        value
        for value in measurements
        if isinstance(value, int) and (-9 <= value < 0 or _WIDE_CODE.fullmatch(str(abs(value))))
    }
    rest = [value for value in measurements if value not in codes]
    low, high = min(rest, default=-math.inf), max(rest, default=math.inf)
    return sorted(code for code in codes if code < min(0, 2 * low) or code > max(0, 1.1 * high))


def _without_wide_codes(values: list[float]) -> list[float]:
    """Without 98, 99 or 777 at the top, unless they continue the scale's own steps."""
    plain = [value for value in values if not _WIDE_CODE.fullmatch(str(value))]
    if not plain:
        return values
    top, step = plain[-1], _step(plain)
    return [value for value in values if value <= top or (value <= 1.2 * top and (value - top) % step == 0)]


def _before_leap(values: list[float]) -> list[float]:
    """Up to a gap after which only customary codes follow, or one that is wider than the scale below it."""
    step = math.inf
    for at, (low, high) in enumerate(pairwise(values), start=1):
        if len(values) - at <= len(_NARROW_CODES) and _are_codes(values[at:], high - low, step):
            return values[:at]
        if low >= 0 and high > _LONGEST_RATING and high - low > max(low - values[0], 3 * step):
            return values[:at]
        step = min(step, high - low)
    return values


def _are_codes(rest: Sequence[float], gap: float, step: float) -> bool:
    """A scale may itself end at 6, 7 or 10, so there a single unused level shows nothing."""
    if _NARROW_CODES.issuperset(rest) and (rest[0] > 6 or rest[-1] > 7):
        return gap > (1 if step == math.inf else step)
    return len(rest) <= 3 and {*_NARROW_CODES, _LONGEST_RATING}.issuperset(rest) and gap >= _CLEAR_GAP * step


def _step(values: Sequence[float]) -> float:
    return min((high - low for low, high in pairwise(values)), default=1)


def _is_ragged(value: float) -> bool:
    return abs(value * 4 - round(value * 4)) > 1e-6


def _is_two_sided(values: Sequence[float]) -> bool:
    """Whether the negative values mirror the positive ones, give or take an unused level."""
    below, above = {-value for value in values if value < 0}, {value for value in values if value > 0}
    if not below or not above:
        return False
    if 0 not in values:
        return len(below) >= 2 and len(above) >= 2 and len(below ^ above) <= 1
    if max(below) == max(above):
        return 2 * len(below) > len(above) or len(above) <= 2
    step = _step(values)
    return len(below) >= max(2, max(below) / step - 1) and abs(max(below) - max(above)) <= step


def find_off_scale(counts: Counts, labelled: Collection[float], mates: Sequence[Counts]) -> _Split:
    """The certain missing codes and the doubtful. `labelled` are answers by label; `mates` share the battery."""
    certain, doubtful = _by_position(counts, labelled, mates)
    doubtful |= _past_cliffs(counts, sorted(set(counts) - certain - doubtful), mates)
    if any(value < 0 for value in doubtful):
        # If some negative values are answers then all may be, so one question covers them.
        doubtful |= {value for value in certain if -_LONGEST_RATING < value < 0}
    return certain - doubtful, doubtful


def _by_position(counts: Counts, labelled: Collection[float], mates: Sequence[Counts]) -> _Split:
    """The certain and the doubtful among the values that stand apart from the scale."""
    certain, doubtful = set[float](), set[float]()
    scale = core({*counts, *labelled})
    suspects = set(counts) - set(scale)
    if len(labelled) >= 2:
        unlabelled = {value for value in counts if not min(labelled) <= value <= max(labelled)}
        if sum(counts[value] for value in unlabelled) < sum(counts.values()) / 2:
            suspects |= unlabelled
            scale = [value for value in scale if value not in unlabelled]
    if not suspects or not scale:
        return certain, doubtful
    if max(suspects) == _LONGEST_RATING and all(counts.get(value, 0) <= _SPARSE for value in (scale[-1], *suspects)):
        # The thin end of a scale up to 10.
        suspects = {value for value in suspects if value < scale[-1] or (labelled and value not in labelled)}

    if not labelled:
        suspects = {value for value in suspects if not _is_thin_tail(value, counts, mates)}

    scales = [core(mate) for mate in mates]
    top = max(own[-1] for own in (scale, *scales))
    for value in suspects:
        unused = max(scale[0] - value, value - scale[-1]) / _step(scale) - 1
        if not labelled and any(value in own for own in scales):
            if not _is_vouched(value, unused, counts, scale, list(zip(mates, scales, strict=True))):
                doubtful.add(value)
            continue
        if value < 0:
            # The scale may be one without a midpoint.
            mirrored = -value in scale and all(-level in counts for level in scale)
            clear = (unused >= _CLEAR_GAP or scale[0] > 0) and len(scale) > 1 and not mirrored
        elif value in _NARROW_CODES:
            rare = counts[value] < sum(counts.values()) / 10
            far = min(suspects & _NARROW_CODES) - top > _CLEAR_GAP
            clear = rare and far and len(mates) >= _LEAST_MATES and value not in labelled
        else:
            clear = bool(_WIDE_CODE.fullmatch(str(value))) and value > 2 * scale[-1]
        (certain if clear else doubtful).add(value)
    return certain, doubtful


def _is_thin_tail(value: float, counts: Counts, mates: Sequence[Counts]) -> bool:
    """Whether the battery's answers peter out towards the value, so that an unused level near it is no surprise."""
    pooled = Counter(counts)
    for mate in mates:
        if value < 0 or mate.get(value, 0) <= 3 * _SPARSE:
            pooled.update(mate)
    if value < 0:
        middle, below = counts.get(0, 0), counts.get(-1, 0) + 2
        gradual = middle <= (8 if middle <= counts.get(1, 0) + _SPARSE else 3) * below
        # A bell: each step down from the middle has far fewer answers than the one before.
        gradual |= 0 < 5 * pooled[-2] <= pooled[-1] and pooled[0] * pooled[-2] <= pooled[-1] ** 2
        return gradual and pooled[0] > 0 and value in core(pooled)
    edge = max((level for level in counts if level < value), default=value)
    if value % 1 or value > 2 * _LONGEST_RATING or counts[value] > _SPARSE or counts[edge] > 4 * _SPARSE:
        return False
    path = [pooled[level] for level in range(int(value), int(edge) - 1, -1)]
    holes = max(len(list(run)) * (size == 0) for size, run in groupby(path))
    steps = pairwise(path)
    gradual = all(outer <= inner + 2 * math.sqrt(inner) + 3 and inner <= 10 * (outer + 1) for outer, inner in steps)
    return gradual and holes <= (2 if path[0] <= 2 else 1)


def _is_vouched(
    value: float, unused: float, counts: Counts, scale: Sequence[float], mates: Sequence[tuple[Counts, list[float]]]
) -> bool:
    """Whether the item is on the longer scale of the mates that have `value` as a level, and just lacks answers."""
    end = 0 if value < scale[0] else -1
    edge = scale[end]
    longer = [own for _, own in mates if value in own]
    shorter = [mate for mate, own in mates if value not in own and abs(own[end] - edge) <= _step(scale)]
    if len(shorter) >= len(longer):
        return False
    if counts.get(edge, 0) > _SPARSE and sum(value in mate for mate in shorter) >= _LEAST_MATES:
        return False
    if sum((counts.get(edge, 0) <= _SPARSE, counts[value] <= _SPARSE, unused <= 1)) >= 2:
        return True
    return any(len(set(own) - set(counts)) <= 1 for own in longer)


def _past_cliffs(counts: Counts, levels: list[float], mates: Sequence[Counts]) -> set[float]:
    """Customary codes that continue a scale, so that only their abrupt rarity gives them away."""

    def falls(inner: float, edge: float, tail: list[float], steepness: float = _CLIFF) -> bool:
        def is_abrupt(among: Counts, times: float) -> bool:
            # "Don't know" is commoner than the refusal before it.
            heap = 2.5 if tail[:2] == [7, 8] else 1
            outer = max(among[tail[0]], max(among[value] for value in tail) / heap)
            return is_cliff(outer, among[edge], among[inner], times * steepness)

        pooled = Counter(counts)
        for mate in mates:
            # A scale up to 10 has 7, 8 and 9 too, but says nothing of a shorter one's.
            own = mate.keys() - counts.keys()
            is_longer = tail[0] > 0 and _LONGEST_RATING in own and (0 in own or is_abrupt(counts, 2))
            if edge in mate and not is_longer and not mate.keys().isdisjoint(tail):
                pooled.update(mate)
        return is_abrupt(pooled, 1) and not all(value > 0 and _is_thin_tail(value, counts, mates) for value in tail)

    found = set[float]()
    if any(value % 1 for value in levels):
        return found
    negative, rest = [value for value in levels if value < 0], [value for value in levels if value >= 0]
    if negative and len(rest) >= 2 and rest[1] - rest[0] == 1:
        # A true midpoint often draws a heap of answers, and then both of its neighbours are rare.
        centred = rest[0] == 0 and levels[0] == -levels[-1]
        lacks_lowest = not centred and rest[0] == 0 and any(-rest[-1] in mate for mate in mates)
        if not (lacks_lowest and _is_thin_tail(-1, counts, mates)) and (
            falls(rest[1], 0, negative, _CLIFF * min(2, len(negative))) and falls(1, 1, negative, 2)
            if centred
            else falls(rest[1], rest[0], negative)
        ):
            found.update(negative)
    codes = _NARROW_CODES.intersection(counts)
    for at in range(2, len(rest)):
        tail = rest[at:]
        customary = rest[at - 1] < 5 or (len(codes.difference(rest[:at])) >= 2 and max(codes, default=0) > 7)
        if customary and codes.issuperset(tail) and falls(rest[at - 2], rest[at - 1], tail):
            return found.union(tail)
    return found


def is_cliff(outer: float, edge: float, inner: float, steepness: float = _CLIFF) -> bool:
    """Whether the counts of three neighbouring levels fall off abruptly at the outer one."""
    return edge > steepness * max(1, inner / max(edge, 1)) * (outer + 1)


def cut_by_option(
    kept: Counts, struck: Counts, pools: Mapping[tuple[float, float], Counts]
) -> tuple[list[float], list[float]]:
    """The struck codes that belong to the item's scale, and what then lies beyond it.

    `pools` has the counts of all items with struck codes, by the lowest and highest value that each kept.
    """
    low, high = min(kept), max(kept)
    pooled = pools[low, high]
    beyond = set().union(*find_off_scale(pooled, (), ()))

    def is_abrupt(counts: Counts, code: float, steepness: float) -> bool:
        return code in counts and is_cliff(counts[code], counts.get(code + 1, 0), counts.get(code + 2, 0), steepness)

    def cuts(code: float) -> bool:
        if code == low - 1 != -high:
            elsewhere = any(span[0] == low and is_abrupt(counts, code, _CLIFF) for span, counts in pools.items())
            return elsewhere and pooled[code] > 2 * _SPARSE and not is_abrupt(pooled, code, 1.5)
        next_to_it = (code == high + 1 and high > min(top for _, top in pools)) or code == low - 1
        return (low < code < high and code in core(kept | struck)) or (next_to_it and code not in beyond)

    cut = sorted(filter(cuts, struck))
    # Once those are back, the codes next to them are on the scale too.
    while cut and max(*cut, high) + 1 in struck.keys() - beyond:
        cut.append(max(*cut, high) + 1)
    return cut, sorted(beyond.intersection(kept))
