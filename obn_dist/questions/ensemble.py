"""The best network and the replicates of a result, ready to be asked the same question."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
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
from obn_dist.survey.items import Trait

ONE_DEVIATION = (-0.5, 0.5)
"""The values between which a continuous cause is moved."""
_FARTHEST_VALUE = 5
_FEW_REPLICATES = 100


class Ensemble:
    """Positions are those of the items sorted by name, and then of the traits."""

    def __init__(self, analysis: Analysis, replicates: int) -> None:
        check_count("replicates", replicates)
        self.analysis, self.fitted, self.items = analysis, analysis.fitted, analysis.fitted.by_name
        self.count = min(replicates, len(analysis.replicates))
        self._noise = Noise(self.fitted.link, THOROUGH.draws, analysis.settings.seed)
        self._edges = analysis.edges.set_index(["from", "to"])
        graph = Graph.from_table(self.fitted.network.graph.names, analysis.best)
        self.best = Inference(replace(self.fitted.network, graph=graph), THOROUGH, self._noise)
        self.nodes, self.continuous = self.best.network.nodes, self.best.network.continuous
        self._arrows = self.best.network.whole_graph.arrows

    def replicates(self) -> Iterator[Inference]:
        # A longer survey has narrower intervals, which the error of sampling would widen more.
        effort = Effort(
            cells=100_000, draws=int(np.clip(self.fitted.counts(self.items[0].name).sum() / 4, 1000, 10_000))
        )
        for index, network in islice(self.analysis.resampled_networks(), self.count):
            yield Inference(network, effort, self._noise, index)

    def require_identified(self, causes: Collection[int], outcomes: Iterable[int]) -> None:
        if edge := self.best.deciding_edge(causes, outcomes):
            one, other = (self.nodes[end].name for end in edge)
            if isinstance(self.nodes[edge[0]], Trait):
                raise InputError(
                    f"The answer depends on the direction between the traits {one!r} and {other!r}, which answers "
                    "cannot tell. Learn with --traits groups, and fix that direction with --constraints."
                )
            raise InputError(
                f"The answer depends on the direction between {one!r} and {other!r}, which the method "
                f"{self.analysis.settings.method!r} cannot identify. Fix that direction with --constraints, "
                "or learn with --method obn."
            )

    def present_level(self, item: int, level: Any) -> Any:
        """The position of a level that the user named, or a continuous node's value."""
        if item in self.continuous:
            with suppress(TypeError, ValueError):
                if abs(float(level)) <= _FARTHEST_VALUE:
                    return float(level)
            raise InputError(
                f"{self.nodes[item].name!r} is measured in standard deviations from its mean. "
                f"Give a number from -{_FARTHEST_VALUE} to {_FARTHEST_VALUE} (got {level!r})."
            )
        position = self.items[item].position(level)
        if not self.fitted.network.present(item)[position]:
            raise InputError(f"Nobody gave {self.items[item].name!r} the answer {level!r}. Choose another level.")
        return position

    def route(self, causes: Collection[int], outcomes: Iterable[int]) -> list[tuple[str, str, str]]:
        """The best network's edges on directed paths from the causes to the outcomes, with their verdicts."""
        downstream = set(reach(self._arrows.children, causes))
        return [
            (self.nodes[parent].name, self.nodes[child].name, self._verdict(parent, child))
            for child in reach(self._arrows.parents, outcomes, blocked=causes)
            for parent in self._arrows.parents[child]
            if parent in downstream
        ]

    @cached_property
    def _verdicts(self) -> dict[Any, str]:
        return self._edges["verdict"].to_dict()

    def _verdict(self, source: int, target: int) -> str:
        pair = self.nodes[source].name, self.nodes[target].name
        if isinstance(self.nodes[target], Trait):
            return str(self.analysis.trait_edges.set_index(["from", "to"])["verdict"].to_dict()[pair])
        # That a trait causes its items is what the model means by a trait.
        return "assumed" if isinstance(self.nodes[source], Trait) else self._verdicts[pair]

    def minority_notices(self, route: list[tuple[str, str, str]]) -> list[str]:
        """The figures show the consensus, so a reader would look there for these edges in vain."""
        direction = self._edges["direction"].to_dict()
        edges = [f"{source} -> {target}" for source, target, _ in route if direction.get((source, target), 1) < 0.5]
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
                f"{len(errors)} of {self.count} replicates allow no exact sums and were sampled, with a "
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
        f"Exact sums are out of reach, so the answer comes from {THOROUGH.draws:,} simulated respondents, "
        f"with a standard error of at most {error:.1g}."
    ]


def records(table: pd.DataFrame) -> list[dict[Any, Any]]:
    """For JSON, which has null and no NaN."""
    return table.astype(object).where(table.notna(), None).to_dict("records")
