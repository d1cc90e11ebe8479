"""The best network and the replicates of a result, ready to be asked the same question."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from obn_dist.analysis.record import Analysis
from obn_dist.analysis.verdicts import PLAIN_ARROWS
from obn_dist.errors import InputError, listed
from obn_dist.graph import Graph, reach
from obn_dist.model.fitted import check_count
from obn_dist.model.inference import THOROUGH, Effort, Inference
from obn_dist.model.population import Noise
from obn_dist.model.stored import unpack

_FEW_REPLICATES = 100


class Ensemble:
    """Positions are those of the items sorted by name."""

    def __init__(self, analysis: Analysis, replicates: int) -> None:
        check_count("replicates", replicates)
        self.analysis, self.fitted, self.items = analysis, analysis.fitted, analysis.fitted.by_name
        self.count = min(replicates, len(analysis.replicates))
        self._noise = Noise(self.fitted.link, THOROUGH.draws, analysis.settings.seed)
        self._verdicts = analysis.edges.set_index(["from", "to"])["verdict"].to_dict()
        graph = Graph.from_table(self.fitted.network.graph.names, analysis.best)
        self.best = Inference(replace(self.fitted.network, graph=graph), THOROUGH, self._noise)
        self._arrows = graph.arrows

    def replicates(self) -> Iterator[Inference]:
        # A longer survey has narrower intervals, which the error of sampling would widen more.
        effort = Effort(
            cells=100_000, draws=int(np.clip(self.fitted.counts(self.items[0].name).sum() / 4, 1000, 10_000))
        )
        for replicate in islice(self.analysis.replicates, self.count):
            network = unpack(
                self.items, self.fitted.link, replicate.graph, replicate.estimates, self.fitted.network.hidden
            )
            yield Inference(network, effort, self._noise, replicate.index)

    def require_identified(self, causes: Collection[int], outcomes: Iterable[int]) -> None:
        if edge := self.best.deciding_edge(causes, outcomes):
            one, other = (self.items[end].name for end in edge)
            raise InputError(
                f"The answer depends on the direction between {one!r} and {other!r}, which the method "
                f"{self.analysis.settings.method!r} cannot identify. Fix that direction with --constraints, "
                "or learn with --method obn."
            )

    def present_level(self, item: int, level: Any) -> int:
        """The position of a level that the user named."""
        position = self.items[item].position(level)
        if not self.fitted.network.present(item)[position]:
            raise InputError(f"Nobody gave {self.items[item].name!r} the answer {level!r}. Choose another level.")
        return position

    def route(self, causes: Collection[int], outcome: int) -> list[tuple[str, str, str]]:
        """The best network's edges on directed paths from the causes to the outcome, with their verdicts."""
        downstream = set(reach(self._arrows.children, causes))
        pairs = [
            (self.items[parent].name, self.items[child].name)
            for child in reach(self._arrows.parents, [outcome], blocked=causes)
            for parent in self._arrows.parents[child]
            if parent in downstream
        ]
        return [(*pair, self._verdicts[pair]) for pair in pairs]

    def minority_notices(self, route: list[tuple[str, str, str]]) -> list[str]:
        """The figures show the consensus, so a reader would look there for these edges in vain."""
        direction = self.analysis.edges.set_index(["from", "to"])["direction"].to_dict()
        edges = [f"{source} -> {target}" for source, target, _ in route if direction[source, target] < 0.5]
        return [f"The best network has {listed(edges, str)}, which the resamples more often reverse."] if edges else []

    def interval_notices(self, unidentified: int, errors: list[float]) -> list[str]:
        """`errors` has the largest standard error of each replicate that had to be sampled."""
        notices = []
        if not len(self.analysis.replicates):
            notices.append("There are no intervals, because the analysis has no resamples (--bootstrap).")
        elif 0 < self.count < _FEW_REPLICATES:
            notices.append(f"The intervals rest on only {self.count} replicates; {_FEW_REPLICATES} or more are needed.")
        if unidentified:
            notices.append(
                f"{unidentified} of {self.count} replicates are left out of the intervals, because there the answer "
                "depends on an undirected edge."
            )
        if errors:
            notices.append(
                f"{len(errors)} of {self.count} replicates were too large for exact sums and were sampled, with a "
                f"typical standard error of {np.median(errors):.1g}, which widens the intervals a little."
            )
        return notices


def doubtful(route: list[tuple[str, str, str]]) -> list[str]:
    return [f"{source} -> {target} ({verdict})" for source, target, verdict in route if verdict not in PLAIN_ARROWS]


def route_notices(route: list[tuple[str, str, str]]) -> list[str]:
    if not (edges := doubtful(route)):
        return []
    return [f"The effect runs through edges whose direction is not established: {listed(edges, str)}."]


def sampling_notices(error: float) -> list[str]:
    if not error:
        return []
    return [
        f"Exact tables would be too large, so the answer comes from {THOROUGH.draws:,} simulated respondents, "
        f"with a standard error of at most {error:.1g}."
    ]


def records(table: pd.DataFrame) -> list[dict[Any, Any]]:
    """For JSON, which has null and no NaN."""
    return table.astype(object).where(table.notna(), None).to_dict("records")
