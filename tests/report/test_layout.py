from itertools import combinations, pairwise, permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from obn_dist.report.arrows import arrow, route
from obn_dist.report.cast import Cast
from obn_dist.report.drawing import short_labels
from obn_dist.report.layout import Layout, arrange
from obn_dist.report.style import EdgeStyle
from obn_dist.survey.items import Item


def items_of(names, groups=None):
    return tuple(
        Item(name, (1, 2), ("1", "2"), group=group)
        for name, group in zip(names, groups or [""] * len(names), strict=True)
    )


def edges_of(pairs):
    return pd.DataFrame(pairs, columns=["from", "to"]).assign(strength=1.0)


def overlap(first, second):
    return (first[:2] < second[2:]).all() and (second[:2] < first[2:]).all()


def within(inner, outer):
    return (inner[:2] >= outer[:2]).all() and (inner[2:] <= outer[2:]).all()


@given(st.integers(2, 30), st.integers(1, 8), st.integers(0, 4), st.integers(0, 3), st.integers(0, 10_000))
def test_labels_never_overlap_a_box_holds_its_own_and_tiers_run_down(count, group_count, trait_count, tier_count, seed):
    rng = np.random.default_rng(seed)
    names = [f"{position}{' word' * rng.geometric(0.4) * rng.integers(2)}" for position in range(count)]
    items = items_of(names, [f"g{group}" for group in rng.integers(group_count, size=count)])
    owners = rng.integers(trait_count + 1, size=count)
    traits = {f"trait {at}": [names[own] for own in np.flatnonzero(owners == at)] for at in range(trait_count)}
    free = [names[own] for own in np.flatnonzero(owners == trait_count)]
    cast = Cast(items, traits, {name: int(rng.integers(tier_count)) for name in [*free, *traits] if tier_count})
    layout = arrange(cast, [edges_of([pair for pair in combinations(cast.positions, 2) if rng.random() < 3 / count])])

    outlines = dict(
        zip(cast.positions, np.hstack([layout.centres - layout.halves, layout.centres + layout.halves]), strict=True)
    )
    assert not any(overlap(*pair) for pair in combinations(outlines.values(), 2))
    assert not any(overlap(*pair) for pair in combinations(layout.boxes.values(), 2))
    groups = {item.name: item.group for item in items}
    for name, outline in outlines.items():
        assert within(outline, np.array([0, 0, layout.width, layout.height]))
        homes = [box for box, frame in layout.boxes.items() if overlap(outline, frame)]
        assert all(within(outline, layout.boxes[box]) for box in homes)
        if name in free:
            assert all(not box.trait and box.group in ("", groups[name]) for box in homes)
        else:
            assert [box.trait for box in homes] == [cast.trait_of.get(name, name)]
    for first, second in permutations(cast.tiers, 2):
        assert cast.tiers[first] >= cast.tiers[second] or outlines[first][3] < outlines[second][1]


def test_linked_items_become_neighbours_on_their_traits_ring():
    names = list("abcdefgh")
    layout = arrange(Cast(items_of(names), {"T": names}), [edges_of([("a", "e"), ("b", "f")])])
    around = np.angle((layout.centres[:-1] - layout.centres[-1]) @ [1, 1j]).argsort().argsort()
    assert {(around[0] - around[4]) % 8, (around[1] - around[5]) % 8} <= {1, 7}


@pytest.mark.slow
def test_neighbours_stand_near_each_other_and_the_same_every_time():
    names = [f"q{position}" for position in np.random.default_rng(0).permutation(135)]
    chain = edges_of(list(pairwise(names)))
    layout = arrange(Cast(items_of(sorted(names))), [chain])
    lengths = np.linalg.norm(np.subtract(*layout.centres[layout.cast.ends(chain).T]), axis=1)
    assert lengths.mean() < 0.3 * np.linalg.norm(layout.centres[:, None] - layout.centres, axis=2).mean()
    assert np.array_equal(layout.centres, arrange(Cast(items_of(sorted(names))), [chain]).centres)
    assert 8 * 504 / layout.width >= 5, "labels must keep 5 points when shrunk to seven inches"


def test_an_edge_bends_around_a_label_in_its_way_and_ends_at_the_outlines():
    centres = np.array([(30.0, 50), (100, 50), (170, 50)])
    layout = Layout(Cast(items_of("abc")), [["a"], ["b"], ["c"]], centres, np.full((3, 2), (15.0, 7)), {}, 200, 100)
    around, back, straight = (course.curve for course in route(layout, np.array([(0, 2), (2, 0), (0, 1)])))
    middle = (around[0] + 2 * around[1] + around[2]) / 4
    assert abs(middle.imag - 50) > 7
    assert abs(around[1] - back[1]) < 2
    assert np.allclose([straight[0], straight[2]], [45 + 50j, 84 + 50j], atol=0.1)


def test_an_edge_that_cannot_get_around_a_label_stops_short_of_it():
    centres = np.array([(30.0, 10), (100, 10), (170, 10)])
    layout = Layout(Cast(items_of("abc")), [["a"], ["b"], ["c"]], centres, np.full((3, 2), (15.0, 7)), {}, 200, 20)
    (shaft,) = arrow(route(layout, np.array([(0, 2)]))[0], EdgeStyle("#000000", 1), directed=False)
    assert shaft.commands == "MQMQ"
    assert 78 < shaft.points[2][0] < 83 and 117 < shaft.points[3][0] < 122


def test_long_names_lose_their_shared_stem_and_stay_apart():
    names = [f"How often, in an ordinary week, do you {verb}?" for verb in ("read a newspaper", "pray at home")]
    assert short_labels(names, 20, 2) == [["…read a newspaper?"], ["…pray at home?"]]
    first, second = short_labels([f"{'x' * 40}{middle}{'y' * 40}" for middle in "ab"], 20, 3)
    assert first != second
    assert len(first) == 3
    assert max(map(len, first)) <= 20


def test_a_battery_that_is_asked_twice_keeps_what_tells_its_items_apart():
    acts = ["Pray in public with some kind of motion", "Wear religious clothing or jewellery"]
    traits = {stem: [f"{stem}: {act}" for act in acts] for stem in ("How often do you", "How at ease are you when you")}
    layout = arrange(Cast(items_of([name for names in traits.values() for name in names]), traits), [])
    assert [" ".join(label) for label in layout.labels[:4]] == [f"…{act}" for act in acts] * 2
