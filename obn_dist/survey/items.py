"""The nodes of a network, of which a survey's are its questions."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from obn_dist.arrays import Ints
from obn_dist.errors import InputError
from obn_dist.survey.cells import Level, identity


@dataclass(frozen=True)
class Node:
    """Anything that an edge can join. Each kind is a subclass, and has a `Conditional` in the model."""

    name: str


@dataclass(frozen=True)
class Trait(Node):
    """Something hidden that items share, in standard deviations. The response style is one too."""


STYLE = Trait("response style")


@dataclass(frozen=True)
class Item(Node):
    """One question, with a few possible answers."""

    levels: tuple[Level, ...]
    """Lowest first."""
    labels: tuple[str, ...]
    """One per level; the code as text where the file has no label."""
    text: str = ""
    """The question as asked."""
    group: str = ""
    """The battery or the user's own group, boxed in figures."""
    ordered: bool = True
    """An unordered variable, such as region, is a cause only."""
    covariate: bool = False
    """A background variable or a treatment: a cause of items and traits, and never an effect."""
    continuous: bool = False
    """Its levels are then a fine grid of its values, and its effects follow a smooth curve through them."""
    cut: bool = False
    """Whether a codebook cut it from a number, so that its levels are the researcher's choice."""

    @property
    def is_cause_only(self) -> bool:
        return self.covariate or not self.ordered

    @property
    def has_own_steps(self) -> bool:
        """Whether its levels are ordered answers as they were given. Only their steps can show a direction."""
        return self.ordered and not (self.continuous or self.cut)

    def position(self, level: Level) -> int:
        """Where a level stands, given its code or else its label."""
        wanted = identity(level)
        if self.continuous and isinstance(wanted, int | float):
            return min(range(len(self.levels)), key=lambda at: abs(float(self.levels[at]) - wanted))
        if self.continuous:
            raise InputError(f"{self.name!r} is continuous, and has no level {level!r}. Give a number.")
        for names in (self.levels, self.labels):
            found = [position for position, name in enumerate(names) if identity(name) == wanted]
            if len(found) == 1:
                return found[0]
        known = ", ".join(map(describe_level, self.levels, self.labels))
        fault = "several levels labelled" if found else "no level"
        raise InputError(f"{self.name!r} has {fault} {level!r}. Name one of: {known}.")


def describe_level(level: Level, label: str) -> str:
    return label if label == str(level) else f"{level} = {label}"


class HasItems:
    items: tuple[Item, ...]

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(item.name for item in self.items)

    @cached_property
    def levels(self) -> Ints:
        """Each item's number of levels in the survey. A resample may lack some."""
        return np.array([len(item.levels) for item in self.items], dtype=np.int64)
