"""What the simulation study runs: the paper's section 4, and designs that it lacks."""

from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, field_validator

from obn_dist.catalogue import METHODS
from obn_dist.settings import Texts


@dataclass(frozen=True)
class Scenario:
    """The options of `simulate`, without the seeds."""

    design: str
    items: int
    rows: int
    levels: str = "5"
    sigma: float | None = None

    @property
    def name(self) -> str:
        name = f"{self.design} items={self.items} rows={self.rows} levels={self.levels}"
        return name if self.sigma is None else f"{name} sigma={self.sigma:g}"


@dataclass(frozen=True)
class Experiment:
    title: str
    varies: str
    scenarios: dict[Any, Scenario]
    """By the value that varies."""
    analyses: dict[str, str]
    """Each column's heading, and its name in ANALYSES."""
    measure: str = "shd"
    """Or `class_shd`, which compares equivalence classes."""


_ONE_CLIMB = {"search": "hill-climb", "restarts": 1, "criterion": "bic"}
_BRIEF = {"restarts": 1}
"""On the full data this is still eight chains of up to 30 rounds, at a tenth of the default's time."""
_PAPER_LINKS = ("probit", "logit", "loglog", "cloglog")

ANALYSES: dict[str, dict[str, Any]] = {
    **{method: {"method": method} for method in METHODS},
    **{method: {"method": method, **_BRIEF} for method in ("obn", "cbn")},
    **{f"obn, one climb, {link}": {**_ONE_CLIMB, "link": link} for link in _PAPER_LINKS},
    **{f"obn, {criterion}": {"criterion": criterion, **_BRIEF} for criterion in ("bic", "aic")},
    "cbn, ten climbs": {"method": "cbn", "search": "hill-climb", "restarts": 10},
}
"""Settings that differ from the defaults. The lasso is also told the true order."""

_PAPER_METHODS = {"oBN": "obn, one climb, probit", "cBN": "cbn, ten climbs", "PC": "pc"}
_ALL_METHODS = {method: method for method in METHODS}

PAPER_EXPERIMENTS = {
    "signal": Experiment(
        "Signal strength, 500 rows (the paper's Figure 4a)",
        "σ",
        {sigma: Scenario("paper", 10, 500, sigma=sigma) for sigma in (0.25, 0.5, 0.75, 1, 1.25, 1.5, 2)},
        _PAPER_METHODS,
    ),
    "rows": Experiment(
        "Sample size, σ = 2 (the paper's Figure 4b)",
        "Rows",
        {rows: Scenario("paper", 10, rows, sigma=2) for rows in (500, 1_000, 2_000, 4_000, 8_000, 16_000, 32_000)},
        _PAPER_METHODS,
    ),
    "items": Experiment(
        "Number of items, 500 rows, σ = 2 (the paper's Figure 5)",
        "Items",
        {items: Scenario("paper", items, 500, sigma=2) for items in (10, 20, 30, 40, 50)},
        _PAPER_METHODS,
    ),
    "links": Experiment(
        "Links on probit data, 500 rows (the paper's Table 1)",
        "σ",
        {1: Scenario("paper", 10, 500, sigma=1)},
        {link: f"obn, one climb, {link}" for link in _PAPER_LINKS},
    ),
}

EXPERIMENTS = PAPER_EXPERIMENTS | {
    "monotone": Experiment(
        "Monotone effects, 20 items",
        "Rows",
        {rows: Scenario("monotone", 20, rows) for rows in (250, 500, 1_000, 3_000)},
        _ALL_METHODS,
    ),
    "levels": Experiment(
        "Criteria under monotone effects, 16 items of 2 to 7 levels",
        "Rows",
        {rows: Scenario("monotone", 16, rows, "2-7") for rows in (300, 1_000, 3_000)},
        {"balanced": "obn", "bic": "obn, bic", "aic": "obn, aic"},
    ),
    "gaussian": Experiment(
        "A latent Gaussian DAG, 20 items of 2 to 5 levels",
        "Rows",
        {rows: Scenario("gaussian", 20, rows, "2-5") for rows in (250, 500, 1_000, 3_000)},
        _ALL_METHODS,
        "class_shd",
    ),
}


class StudySettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", validate_default=True)

    experiments: Texts = Field(
        (), description=f"comma-separated, from {', '.join(EXPERIMENTS)}; 'paper' is the first four (default: all)"
    )
    repeats: int = Field(50, ge=1, le=10_000, description="simulated surveys for each scenario")
    seed: int = Field(0, ge=0, lt=2**63, description="the same seed gives the same graphs and surveys")

    @field_validator("experiments")
    @classmethod
    def _spell_out(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        if unknown := set(names) - {*EXPERIMENTS, "paper"}:
            raise ValueError(f"there is no {min(unknown)!r}; choose from paper, {', '.join(EXPERIMENTS)}")
        chosen = {*(names or EXPERIMENTS), *(PAPER_EXPERIMENTS if "paper" in names else ())}
        return tuple(name for name in EXPERIMENTS if name in chosen)
