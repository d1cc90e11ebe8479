"""Ordinal structural EM (Luo, Moffa & Kuipers 2021): a Gaussian DAG among thresholded latents."""

import numpy as np

from obn_dist.arrays import Flags, Floats
from obn_dist.learners.climbs import run_chain
from obn_dist.learners.latents import Latents, unit_diagonal
from obn_dist.learners.protocol import Learned, Plan, Problem, in_one_part
from obn_dist.learners.rules import Rules
from obn_dist.learners.scores import gaussian_scores
from obn_dist.settings import Settings
from obn_dist.survey.survey import Survey

MULTIPLIER = 2.0
MOST_ITERATIONS = 10


def check(survey: Survey, rules: Rules, settings: Settings) -> None:
    """Any survey of ordered items will do."""


def plan(survey: Survey, settings: Settings, full_data: bool) -> Plan[Learned]:
    return in_one_part(_learn)


def _learn(problem: Problem) -> Learned:
    rules, settings = problem.rules, problem.settings
    latents = Latents(problem.sample, problem.stream("latent draws"))
    correlation, graphs = latents.polychoric(), []
    for iteration in range(MOST_ITERATIONS):
        expected = latents.expected_correlation(correlation)
        scores = gaussian_scores(expected, problem.sample.size, settings.penalty or MULTIPLIER)
        # Each search starts afresh: one that went on from the last DAG would keep more of its false edges.
        found = run_chain(scores, rules, problem.stream("structural step", iteration), settings.restarts)
        dag = found.graph.matrix
        graphs.append(rules.equivalence_class(found.graph))
        if settled := iteration > 0 and np.array_equal(graphs[-1].matrix, graphs[-2].matrix):
            break
        correlation = implied_correlation(expected, dag)
    return Learned(graphs[-1], scores.total(dag), details={"iterations": len(graphs), "settled": settled})


def implied_correlation(correlation: Floats, dag: Flags) -> Floats:
    """That of the DAG whose regressions are fitted to the given one."""
    residuals = np.eye(len(dag))
    for child, into in enumerate(dag.T):
        residuals[child, into] = -np.linalg.solve(correlation[np.ix_(into, into)], correlation[into, child])
    variances = (residuals * correlation).sum(axis=1)
    paths = np.linalg.inv(residuals)
    return unit_diagonal(paths * variances @ paths.T)
