"""One unit of the simulation study: draw a survey, run analyses on it, and score them against the truth."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial
from time import thread_time
from typing import Any

import networkx as nx
import pyarrow as pa

from obn_dist.analysis.agreement import accuracy, shd
from obn_dist.analysis.pipeline import Kernels, Pipeline
from obn_dist.analysis.schemes import Scheme
from obn_dist.catalogue import METHODS
from obn_dist.codebook import Codebook, Declaration
from obn_dist.graph import Graph
from obn_dist.learners.protocol import Plan, in_one_part
from obn_dist.learners.rules import no_rules
from obn_dist.model.simulation import simulate
from obn_dist.reading.loading import load_survey
from obn_dist.settings import DataSettings, Settings, validate
from obn_dist.streams import FULL_DATA, stream
from obn_dist.study.scenarios import ANALYSES, EXPERIMENTS, Scenario

_PAPER_EDGE_PROBABILITY = 0.2


@dataclass(eq=False)
class Trials(Scheme):
    """The simulated surveys of one experiment. Each repeat draws one for each scenario."""

    experiment: str
    seed: int
    seconds = 0.3

    @property
    def _analyses(self) -> list[str]:
        return list(EXPERIMENTS[self.experiment].analyses.values())

    @property
    def kernels(self) -> Sequence[Kernels]:
        each = (Settings(**ANALYSES[name]) for name in self._analyses)
        return [Kernels(settings.method, settings.search, settings.link, traits=False) for settings in each]

    def draw(self, index: int) -> tuple[Scenario, int]:
        scenarios = list(EXPERIMENTS[self.experiment].scenarios.values())
        return scenarios[index % len(scenarios)], index // len(scenarios)

    def plan(self, index: int) -> Plan[dict[str, Any]]:
        return {"replicate": index, "rows": (yield from in_one_part(partial(run_trial, self._analyses, self.seed)))}

    def collect(self, values: list[Any]) -> pa.RecordBatch:
        return pa.RecordBatch.from_pylist(values)

    def key(self, index: int) -> str:
        return f"{self}/{index}"


def run_trial(analyses: Sequence[str], study_seed: int, case: tuple[Scenario, int]) -> list[dict[str, Any]]:
    """A row of `Study.trials` for each analysis."""
    scenario, repeat = case
    seed = int(stream(study_seed, repeat, "study").integers(2**62))
    # The paper keeps one graph and redraws its parameters. The other designs redraw both.
    fixed: dict[str, Any] = {"graph_seed": study_seed, "edge_probability": _PAPER_EDGE_PROBABILITY}
    simulation = simulate(**asdict(scenario), seed=seed, **(fixed if scenario.design == "paper" else {}))
    # The levels are known, so no chance pattern in a small sample may pass for a missing code or a copied column.
    known = Declaration(levels=tuple(range(1, int(simulation.data.max(axis=None)) + 1)))
    survey = load_survey(simulation.data, DataSettings(columns=("*",), codebook=Codebook(columns={"*": known})))
    truth = Graph.from_table(list(simulation.data), simulation.edges)
    true_class = _class_of(truth).pairs
    order = nx.lexicographical_topological_sort(nx.from_numpy_array(truth.matrix, create_using=nx.DiGraph))
    ordering = [[truth.names[at]] for at in order if truth.names[at] in survey.names]

    rows = []
    for analysis in analyses:
        told = {"constraints": {"ordering": ordering}} if analysis == "lasso" else {}
        settings = validate(Settings, {**ANALYSES[analysis], **told, "traits": "none", "bootstrap": 0, "seed": seed})
        pipeline = Pipeline(survey, settings)
        start = thread_time()
        graph = pipeline.solve(FULL_DATA).graph
        seconds = thread_time() - start
        found_class = _class_of(graph) if METHODS[settings.method].orients else graph
        rows.append(
            {
                "scenario": scenario.name,
                "repeat": repeat,
                "analysis": analysis,
                **accuracy(graph.pairs, truth.pairs),
                "class_shd": shd(found_class.pairs, true_class),
                "true_edges": len(truth.pairs),
                "floor": shd(true_class, truth.pairs),
                "seconds": seconds,
            }
        )
    return rows


def _class_of(dag: Graph) -> Graph:
    return no_rules(dag.names).equivalence_class(dag)
