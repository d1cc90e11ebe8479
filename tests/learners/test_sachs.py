from obn_dist.analysis.agreement import shd
from obn_dist.documents import read_edge_list
from tests.learners.surveys import edges_of


def test_obn_is_as_close_to_the_sachs_consensus_as_published(shared):
    found = edges_of(shared / "data/sachs_853_tertiles.csv", "obn")
    assert shd(found, read_edge_list(shared / "reference/sachs_edges.csv")) <= 14
