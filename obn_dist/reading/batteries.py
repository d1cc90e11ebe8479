"""Which columns look like items: those that share an answer scale, as the questions of a battery do.

Nothing here depends on the order of the columns.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from obn_dist.reading.names import names_background, pattern, stem
from obn_dist.reading.off_scale import core
from obn_dist.reading.scale import ID, MOST_RATING_LEVELS, WEIGHT, Scale
from obn_dist.reading.table import MOST_LEVELS
from obn_dist.reading.wording import certain_ranks
from obn_dist.survey.cells import Level, fold

_LEAST_BATTERY = 3
_LEAST_UNNAMED_BATTERY = 4
"""Beside named batteries, three background columns share their codes too easily by chance."""
_DOMINANT_SHARE = 0.8

Values = frozenset[Level]


@dataclass(frozen=True, eq=False)
class _Candidate:
    scale: Scale
    values: Values
    """The answers' words if they have any, and otherwise their codes."""
    worded: bool

    @property
    def name(self) -> str:
        return self.scale.column.name


def find_batteries(scales: Sequence[Scale]) -> list[list[Scale]]:
    """The default items, in sets on a common scale."""
    candidates = [_candidate(scale) for scale in scales if not scale.unfit and 0 < len(scale.answers) <= MOST_LEVELS]
    families = _families(candidates)
    in_family = {member for family in families for member in family}
    plain = [member for member in candidates if member in in_family or not _is_background(member)]
    if all(scale.unfit in ("", ID, WEIGHT) for scale in scales) and _is_matrix(candidates, families, plain):
        return [[member.scale for member in candidates]]

    single = _single_questions(candidates)
    batteries = [_sharing(family, named=True) for family in families if family[0].name not in single]
    batteries = [battery for battery in batteries if len(battery) >= _LEAST_BATTERY]
    taken = {member for battery in batteries for member in battery}
    batteries += _by_words([member for member in plain if member.worded], taken)
    taken = {member for battery in batteries for member in battery}
    rest = [member for member in plain if member not in taken and not member.worded and member.name not in single]

    if len(taken) >= _LEAST_BATTERY:
        pairs = [pair for pair in _grouped(rest, stem) if len(pair) == 2 and len(_sharing(pair, named=True)) == 2]
        rest = [member for member in rest if not any(member in pair for pair in pairs)]
        batteries += [*pairs, _on_common_scales(rest, _LEAST_UNNAMED_BATTERY)]
    else:
        common = _on_common_scales(rest, _LEAST_BATTERY)
        if _is_dominated(rest):
            usual = _common_scales(rest, _LEAST_BATTERY)
            others = _sharing([member for member in rest if not any(member.values <= s for s in usual)], named=False)
            batteries.append(list(dict.fromkeys([*common, *others])))
        else:
            lone = [member for member in candidates if member not in taken and member not in rest]
            shared = _sharing(rest, named=False)
            rest = [member for member in rest if len(member.values) <= MOST_RATING_LEVELS or member in shared]
            batteries += [rest, *([member] for member in lone if _order_is_safe(member, len(rest) + len(taken)))]
    return [[member.scale for member in battery] for battery in batteries if battery]


def _candidate(scale: Scale) -> _Candidate:
    labels = scale.column.notes.labels
    if scale.is_coded and not all(value in labels for value in core(scale.numbers)):
        return _Candidate(scale, frozenset(core(scale.numbers)), worded=False)
    words = frozenset(fold(scale.column.label(value)) for value in scale.answers)
    if words == {"false", "true"}:
        return _Candidate(scale, frozenset((0, 1)), worded=False)
    return _Candidate(scale, words, worded=True)


def _is_background(member: _Candidate) -> bool:
    """Named like a party or a region, and not answered in the words of a rating."""
    return names_background(member.name) and not (member.worded and len(member.values) > 2 and _is_known(member))


def _is_known(member: _Candidate) -> bool:
    return certain_ranks(tuple(sorted(map(str, member.values)))) is not None


def _order_is_safe(member: _Candidate, others: int) -> bool:
    """For a file without batteries. Two codes have only one order, but sex is no item if there are others."""
    if _is_background(member) and others >= 2:
        return False
    binary = len(member.values) == 2 and (member.scale.is_coded or not member.worded)
    return binary or bool(member.scale.column.is_ranked) or (member.worded and _is_known(member))


def _grouped(members: Iterable[_Candidate], key: Callable[[str], str]) -> list[list[_Candidate]]:
    groups = defaultdict(list)
    for member in members:
        groups[key(member.name), member.worded].append(member)
    return [group for (name, _), group in groups.items() if name]


def _families(candidates: Sequence[_Candidate]) -> list[list[_Candidate]]:
    """Columns that are named alike. In dem_sex and dem_party, the prefix does not make a battery."""
    named = [
        member
        for member in candidates
        if not _is_background(member) or re.search(r"\d$", member.name) or names_background(stem(member.name))
    ]
    families = [family for family in _grouped(named, stem) if len(family) >= _LEAST_BATTERY]
    taken = {member for family in families for member in family}
    rest = [member for member in named if member not in taken and pattern(member.name).endswith("#")]
    return families + [family for family in _grouped(rest, pattern) if len(family) >= _LEAST_BATTERY]


def _single_questions(candidates: Sequence[_Candidate]) -> set[str]:
    """Where the batteries are named Q2_1 and Q2_2, the names Q5 and Q6 belong to unrelated questions."""
    numbered = {stem(stem(member.name)) for member in candidates if re.search(r"\d$", stem(member.name))}
    return {
        member.name
        for member in candidates
        if (own := stem(member.name)) and own in numbered and re.fullmatch(r"\D+\d+", member.name)
    }


def _is_matrix(candidates: Sequence[_Candidate], families: list[list[_Candidate]], plain: list[_Candidate]) -> bool:
    """A table that was prepared for analysis: one run of names, one scale throughout, or declared orders."""
    if len(plain) < len(candidates):
        return False
    if any(member.worded for member in candidates):
        return all(member.scale.column.is_ranked or not member.worded for member in candidates)
    return any(len(family) == len(candidates) for family in families) or len({m.values for m in candidates}) == 1


def _lacks_only_unused_levels(part: Values, whole: Values) -> bool:
    return part <= whole and len(whole) - len(part) <= max(1, len(whole) * 0.4)


def _sharing(members: Sequence[_Candidate], named: bool) -> list[_Candidate]:
    """The members whose scale another has too, give or take unused levels."""
    counts = Counter(member.values for member in members)

    def fits(member: _Candidate) -> bool:
        own = member.values
        return counts[own] > 1 or any(
            _lacks_only_unused_levels(own, other)
            or (named and own <= other and count > 1)
            or (other <= own and (count == 1 or _adds_little(member, other)) and _lacks_only_unused_levels(other, own))
            or (named and count == 1 and 2 * len(own & other) > len(own | other))
            or (named and member.worded and len(own & other) >= 2 and _adds_little(member, other))
            for other, count in counts.items()
            if other != own
        )

    return [member for member in members if fits(member)]


def _adds_little(member: _Candidate, values: Values) -> bool:
    """Whether the answers beyond a scale are so rare that others on it could well lack them."""
    scale = member.scale
    beyond = sum(
        count
        for value, count in scale.answers.items()
        if (fold(scale.column.label(value)) if member.worded else value) in member.values - values
    )
    return beyond <= max(2, 0.1 * sum(scale.answers.values()))


def _common_scales(members: Sequence[_Candidate], least: int) -> list[Values]:
    return [scale for scale, count in Counter(member.values for member in members).items() if count >= least]


def _on_common_scales(members: Sequence[_Candidate], least: int) -> list[_Candidate]:
    common = _common_scales(members, least)
    return [
        member
        for member in members
        if any(
            _lacks_only_unused_levels(member.values, scale) or (scale <= member.values and _adds_little(member, scale))
            for scale in common
        )
    ]


def _is_dominated(members: Sequence[_Candidate]) -> bool:
    """Whether one or two scales make up nearly all of the columns, so that the others stand out."""
    counts = Counter(member.values for member in members)
    top = _common_scales(members, _LEAST_BATTERY)
    on_two = sum(sorted(counts[scale] for scale in top)[-2:])
    on_one = [sum(n for part, n in counts.items() if part <= scale and len(scale - part) <= 1) for scale in top]
    return max([on_two, *on_one]) >= max(_LEAST_UNNAMED_BATTERY, _DOMINANT_SHARE * len(members))


def _by_words(members: Sequence[_Candidate], taken: set[_Candidate]) -> list[list[_Candidate]]:
    """Shared words make a battery whatever the names are. A yes or no alone is too little to go by."""
    counts = Counter(member.values for member in members)
    batteries = defaultdict(list)
    for member in members:
        if member in taken:
            continue
        own = member.values
        kin = [one for one in counts if one == own or 2 * len(one & own) >= max(4, min(len(one), len(own)) + 1)]
        size = sum(counts[scale] for scale in kin)
        rating = len(member.values) > 2 and _is_known(member)
        if size >= (2 if rating or (size == len(members) and not taken) else _LEAST_BATTERY):
            batteries[max(kin, key=lambda scale: (counts[scale], sorted(map(str, scale))))].append(member)
    return list(batteries.values())
