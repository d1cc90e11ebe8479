import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from obn_dist.model.inference import Effort, Inference, Interventions
from obn_dist.model.population import Noise
from obn_dist.questions.effects import effect
from obn_dist.questions.queries import query
from tests.model.networks import (
    analysis_of,
    brute_force,
    dependent_codes,
    enumerate_joint,
    items_of,
    random_analysis,
    sample_of,
)
from tests.reference.ordinal import DISTRIBUTIONS

seeds, links, unordered = st.integers(0, 10_000), st.sampled_from(list(DISTRIBUTIONS)), st.integers(0, 3)
names = st.permutations("abcde")


@given(seeds, links, unordered, names, st.integers(0, 2), st.integers(0, 2))
def test_queries_equal_enumeration(seed, link, unordered, names, observed, forced):
    analysis = random_analysis(seed, link, unordered)
    given = dict.fromkeys(names[1 : 1 + observed], 20)
    do = dict.fromkeys(names[3 : 3 + forced], 20)
    answer = query(analysis, names[0], given, do)
    assert answer.sampling_error == 0
    np.testing.assert_allclose(
        answer.table["probability"], brute_force(analysis.fitted, names[0], given, do), atol=1e-9
    )


@given(seeds, links, unordered, names)
def test_effects_equal_enumeration(seed, link, unordered, names):
    analysis, (cause, outcome) = random_analysis(seed, link, unordered), names[:2]
    found = effect(analysis, cause, outcome, reference=20)
    under = {level: brute_force(analysis.fitted, outcome, do={cause: level}) for level in found.cause.levels}
    expected = np.array([under[level] - under[20] for level in under if level != 20])
    np.testing.assert_allclose(found.effects["effect"], expected.ravel(), atol=1e-9)
    np.testing.assert_allclose(found.average["effect"], expected @ np.arange(expected.shape[1]), atol=1e-9)


@pytest.mark.parametrize("seed", range(4))
def test_effects_follow_the_papers_adjustment_formula_and_spare_non_descendants(seed):
    analysis = random_analysis(seed)
    joint = enumerate_joint(analysis.fitted).assign(everyone=0)
    graph = nx.DiGraph(analysis.best[["from", "to"]].to_numpy().tolist())
    for cause in graph:
        strata = ["everyone", *graph.predecessors(cause)]
        weights = joint.groupby(strata)["p"].transform("sum") / joint.groupby([*strata, cause])["p"].transform("sum")
        for outcome in set(graph) - {cause}:
            found = effect(analysis, cause, outcome).effects["effect"]
            if outcome in nx.descendants(graph, cause):
                adjusted = (joint["p"] * weights).groupby([joint[cause], joint[outcome]]).sum().unstack().to_numpy()
                np.testing.assert_allclose(found, (adjusted[1:] - adjusted[0]).ravel(), atol=1e-9)
            else:
                assert (found == 0).all()


@pytest.mark.parametrize("link", DISTRIBUTIONS)
@pytest.mark.parametrize("unordered", [0, 2])
def test_sampling_agrees_with_exact_sums_within_its_stated_error(link, unordered):
    network, noise = random_analysis(3, link, unordered, size=7).fitted.network, Noise(link, 20_000, 0)
    exact, sampled = (Inference(network, Effort(cells, 20_000), noise) for cells in (10**6, 0))
    compared = 0
    for target in range(7):
        conditions = {(target + 1) % 7: 1, (target + 3) % 7: 0}, {(target + 2) % 7: 1}
        pairs = [(exact.distribution(target, *conditions), sampled.distribution(target, *conditions))]
        both = Interventions(exact, target), Interventions(sampled, target)
        pairs += [tuple(one.contrasts(cause, 0, [1]) for one in both) for cause in both[0].ancestors]
        for truth, estimate in pairs:
            if estimate.errors is not None:
                assert (abs(estimate.values - truth.values) <= 4 * estimate.errors + 1e-9).all()
                assert estimate.error < 0.02
                compared += 1
    assert compared > 10


def test_a_family_too_large_for_a_table_is_sampled_and_says_so():
    levels = [5] * 14
    sample = sample_of(dependent_codes(np.random.default_rng(0), levels, 2000))
    analysis = analysis_of(sample, items_of(levels), [(parent, 13) for parent in range(13)])
    found = effect(analysis, "a", "n")
    assert 0 < found.sampling_error < 0.002
    assert any("simulated respondents" in notice for notice in found.notices)
    low, high = (query(analysis, "n", do={"a": level}).table["probability"] for level in (10, 50))
    np.testing.assert_allclose(found.effects["effect"][-5:], high - low, atol=1e-9)


def test_many_observations_do_not_underflow():
    levels = [8] * 450
    sample = sample_of(np.random.default_rng(0).integers(8, size=(450, 200)))
    items = items_of(levels)
    analysis = analysis_of(sample, items, [(at, at + 1) for at in range(449)])
    everything = query(analysis, "a", {item.name: 10 for item in items[1:]})
    np.testing.assert_allclose(everything.table["probability"], query(analysis, "a", {"b": 10}).table["probability"])
