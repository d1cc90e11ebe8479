from itertools import pairwise, permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from obn_dist.analysis.replicates import Replicate, Replicates, encode
from obn_dist.analysis.tally import Tally
from obn_dist.graph import Graph
from obn_dist.store.checkpoint import Checkpoint
from obn_dist.store.places import Folder, Memory

NAMES = ("a", "b", "c", "d")
PAIRS = list(permutations(range(len(NAMES)), 2))


def replicate(index, edges=None):
    edges = PAIRS[index % 5 : index % 11] if edges is None else sorted(edges)
    return Replicate(index, index / 2, Graph.from_edges(NAMES, edges), np.arange(index % 3, dtype=float))


def block(start, stop):
    return encode([replicate(index) for index in range(start, stop)])


@given(st.lists(st.sets(st.sampled_from(PAIRS)), min_size=1, max_size=12))
def test_shares_and_their_errors_equal_a_plain_count(graphs):
    tally = Tally(NAMES)
    tally.add(encode([replicate(index, graph) for index, graph in enumerate(graphs)]))
    table = tally.table(Graph.from_edges(NAMES, [])).set_index(["from", "to"])

    assert set(table.index) == {(NAMES[a], NAMES[b]) for graph in graphs for a, b in graph}
    for (source, target), row in table.iterrows():
        a, b = NAMES.index(source), NAMES.index(target)
        votes = [((a, b) in graph) / (1 + ((b, a) in graph)) for graph in graphs]
        assert row.probability == pytest.approx(np.mean(votes))
        assert row.error == pytest.approx(np.std(votes) / np.sqrt(len(votes)), abs=1e-7)
        assert row.strength == pytest.approx(np.mean([(a, b) in graph or (b, a) in graph for graph in graphs]))
        assert row.direction == pytest.approx(row.probability / row.strength)


@given(st.sets(st.integers(1, 599), max_size=8), st.randoms(use_true_random=False))
def test_blocks_in_any_order_over_several_runs_give_one_and_the_same_file(cuts, random):
    spans = list(pairwise([0, *sorted(cuts), 600]))
    random.shuffle(spans)
    place = Memory()
    for done, span in enumerate(spans):
        checkpoint = Checkpoint(place, 600)
        assert {i for gap in checkpoint.missing() for i in gap} == {i for s in spans[done:] for i in range(*s)}
        checkpoint.add(block(*span))
        checkpoint.save()

    undisturbed = Checkpoint(Memory(), 600)
    undisturbed.add(block(0, 600))
    merged = Replicates(NAMES, Checkpoint(place, 600).merge())
    assert merged.content == undisturbed.merge()
    for index, stored in enumerate(merged):
        assert (stored.index, stored.graph.edges.tolist()) == (index, replicate(index).graph.edges.tolist())
    assert len(merged) == 600


def test_replicates_stored_twice_count_once():
    place = Memory()
    checkpoint = Checkpoint(place, 30)
    for span in ((0, 20), (5, 10), (15, 30)):
        checkpoint.add(block(*span))
    checkpoint.save()
    again = Checkpoint(place, 30)
    assert again.resumed == 30
    assert [stored.index for stored in Replicates(NAMES, again.merge())] == list(range(30))


def test_a_damaged_file_is_work_to_do_again(tmp_path):
    checkpoint = Checkpoint(Folder(tmp_path), 10)
    checkpoint.add(block(0, 10))
    checkpoint.save()
    (chunk,) = (tmp_path / "partial").iterdir()
    chunk.write_bytes(chunk.read_bytes()[:100])
    assert Checkpoint(Folder(tmp_path), 10).missing() == [range(10)]
