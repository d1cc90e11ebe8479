"""The categorical Bayesian network: the multinomial BIC under the usual searches, as an equivalence class."""

from dataclasses import replace
from functools import partial

from obn_dist.learners import searches
from obn_dist.learners.protocol import BRIEF, Learned, Plan, Problem, in_one_part
from obn_dist.learners.scores import FamilyScores, multinomial_scores
from obn_dist.settings import Settings
from obn_dist.survey.survey import Survey

check = searches.check


def plan(survey: Survey, settings: Settings, full_data: bool) -> Plan[Learned]:
    learned = yield from searches.plan(survey, settings, full_data, scores_of=_scores_of)
    return (yield from in_one_part(partial(_as_class, learned), BRIEF))


def _scores_of(problem: Problem) -> FamilyScores:
    if "multinomial" not in problem.kept:
        problem.kept["multinomial"] = multinomial_scores(problem.sample)
    return problem.kept["multinomial"]


def _as_class(learned: Learned, problem: Problem) -> Learned:
    return replace(learned, graph=problem.rules.equivalence_class(learned.graph))
