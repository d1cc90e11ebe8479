"""One unit of the simulation study: draw a survey, run analyses on it, and score them against the truth."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from time import thread_time
from typing import Any

import networkx as nx
import numpy as np

from obn_dist.analysis.agreement import accuracy, shd
from obn_dist.analysis.pipeline import Work
from obn_dist.arrays import Flags
from obn_dist.catalogue import METHODS
from obn_dist.learners.cpdag import cpdag
from obn_dist.learners.rules import no_rules
from obn_dist.model.simulation import simulate
from obn_dist.reading.loading import load_survey
from obn_dist.settings import DataSettings, Settings, validate
from obn_dist.streams import FULL_DATA, stream
from obn_dist.study.scenarios import ANALYSES, Scenario

_PAPER_EDGE_PROBABILITY = 0.2


@dataclass(frozen=True)
class Trial:
    scenario: Scenario
    repeat: int
    analyses: tuple[str, ...]
    seed: int


def run_trial(trial: Trial) -> list[dict[str, Any]]:
    """A row of `Study.trials` for each analysis."""
    seed = int(stream(trial.seed, trial.repeat, "study").integers(2**62))
    # The paper keeps one graph and redraws its parameters. The other designs redraw both.
    fixed: dict[str, Any] = {"graph_seed": trial.seed, "edge_probability": _PAPER_EDGE_PROBABILITY}
    simulation = simulate(**asdict(trial.scenario), seed=seed, **(fixed if trial.scenario.design == "paper" else {}))
    survey = load_survey(simulation.data, DataSettings())
    truth = nx.from_pandas_edgelist(simulation.edges, "from", "to", create_using=nx.DiGraph)
    truth.add_nodes_from(simulation.data)
    true_class = _class_of(nx.to_numpy_array(truth, dtype=bool), list(truth))
    ordering = [[name] for name in nx.lexicographical_topological_sort(truth) if name in survey.names]

    rows = []
    for analysis in trial.analyses:
        told = {"constraints": {"ordering": ordering}} if analysis == "lasso" else {}
        settings = validate(Settings, {**ANALYSES[analysis], **told, "bootstrap": 0, "seed": seed})
        work = Work(survey, settings)
        start = thread_time()
        graph = work.solve(FULL_DATA).adjacency(len(work.names))
        seconds = thread_time() - start
        found = _pairs(graph, work.names)
        found_class = _class_of(graph, work.names) if METHODS[settings.method].orients else found
        rows.append(
            {
                "scenario": trial.scenario.name,
                "repeat": trial.repeat,
                "analysis": analysis,
                **accuracy(found, truth.edges),
                "class_shd": shd(found_class, true_class),
                "true_edges": truth.size(),
                "floor": shd(true_class, truth.edges),
                "seconds": seconds,
            }
        )
    return rows


def _pairs(graph: Flags, names: Sequence[str]) -> list[tuple[str, str]]:
    return [(names[source], names[target]) for source, target in np.argwhere(graph)]


def _class_of(dag: Flags, names: Sequence[str]) -> list[tuple[str, str]]:
    return _pairs(cpdag(dag, no_rules(len(names))), names)
