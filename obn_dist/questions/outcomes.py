"""What responds to a cause: an item, a trait, or the total of several items."""

from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any, Self

import numpy as np

from obn_dist.errors import InputError, listed
from obn_dist.model.inference import Estimate, Inference, Interventions
from obn_dist.questions.ensemble import Ensemble
from obn_dist.survey.items import Item


@dataclass(frozen=True)
class Outcome:
    item: Item
    """Only a single item has levels."""
    nodes: tuple[int, ...]
    measure: str
    """What an average effect is the change of."""
    unit: str

    @classmethod
    def named(cls, ensemble: Ensemble, name: str) -> Self:
        """A name that belongs to a node means that node, whatever characters it has."""
        if isinstance(name, str) and {"*", ","} & set(name) and all(node.name != name for node in ensemble.nodes):
            return cls(Item(name, (), ()), _members(ensemble, name), "total", "steps of the items' scales")
        node = ensemble.fitted.position(name)
        if node in ensemble.continuous:
            return cls(Item(name, (), ()), (node,), "mean", "standard deviations")
        return cls(ensemble.items[node], (node,), "level", "steps of the scale")

    def without(self, cause: int) -> list[int]:
        return [node for node in self.nodes if node != cause]

    def notices(self, ensemble: Ensemble) -> list[str]:
        if self.measure != "total":
            return []
        network = ensemble.fitted.network
        notices = [f"The outcome is the total of {listed([ensemble.items[node].name for node in self.nodes], str)}."]
        for trait, members in enumerate(network.main_items):
            own = [node for node in self.nodes if node in members]
            against = [ensemble.items[node].name for node in own if network.loadings[node, trait] < 0]
            if 0 < len(against) < len(own):
                notices.append(
                    f"The total adds {listed(against, str)} as coded, against the other items of "
                    f"{network.traits[trait].name}. For the scale's score, reverse them in a codebook and learn again."
                )
        return notices


def _members(ensemble: Ensemble, text: str) -> tuple[int, ...]:
    members: set[int] = set()
    for part in filter(None, map(str.strip, text.split(","))):
        found = [at for at, item in enumerate(ensemble.items) if item.name == part or fnmatchcase(item.name, part)]
        if not found and "*" in part:
            raise InputError(f"No item matches {part!r}. The items are {listed([at.name for at in ensemble.items])}.")
        members.update(found or [ensemble.fitted.position(part)])
    if unfit := [
        ensemble.nodes[at].name for at in members if at in ensemble.continuous or not ensemble.items[at].ordered
    ]:
        raise InputError(f"A total adds up ordinal items, so it cannot hold {listed(sorted(unfit))}.")
    if not members:
        raise InputError(f"{text!r} names no item. Write a total as 'Q1,Q2,Q3' or as 'Q*'.")
    return tuple(sorted(members))


class Response:
    """An outcome in one network. A cause that belongs to a total counts by what it does to the other items."""

    def __init__(self, inference: Inference, outcome: Outcome) -> None:
        self._inference, self._outcome = inference, outcome
        self._parts = [Interventions(inference, node) for node in outcome.nodes]

    def is_identified(self, cause: int) -> bool:
        return not self._inference.deciding_edge([cause], self._outcome.without(cause))

    def depends_on(self, cause: int) -> bool:
        return any(cause in part.ancestors for part in self._parts)

    def contrasts(self, cause: int, reference: Any, levels: list[Any]) -> Estimate:
        """As `Interventions.contrasts`. A total has the last column only."""
        parts = [part.contrasts(cause, reference, levels) for part in self._parts]
        if self._outcome.item.levels:
            return parts[0]
        # The parts share their respondents, so the sum of their errors is a bound.
        errors = [part.errors[:, -1:] for part in parts if part.errors is not None]
        return Estimate(
            np.sum([part.values[:, -1:] for part in parts], axis=0), np.sum(errors, axis=0) if errors else None
        )
