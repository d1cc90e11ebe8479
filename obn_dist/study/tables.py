"""The simulation study's trials, and their summaries."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import pandas as pd

from obn_dist.study.scenarios import EXPERIMENTS

TRIAL_KEY = ["scenario", "repeat", "analysis"]


@dataclass(frozen=True, eq=False)
class Study:
    experiments: tuple[str, ...]
    trials: pd.DataFrame
    """A row for each analysis of each simulated survey: its key, `agreement.accuracy`, and

    `class_shd` between the equivalence classes, `true_edges`, `floor` (the true class's undirected edges)
    and CPU `seconds`.
    """

    def summary(self, experiment: str, measure: str | None = None) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Means and their standard errors, with a row per scenario and a column per analysis."""
        plan = EXPERIMENTS[experiment]
        groups = self.trials.groupby(["scenario", "analysis"])[measure or plan.measure]
        names = [scenario.name for scenario in plan.scenarios.values()]

        def arrange(values: pd.Series) -> pd.DataFrame:
            table = values.unstack().loc[names, list(plan.analyses.values())]
            return pd.DataFrame(table.to_numpy(), index=list(plan.scenarios), columns=list(plan.analyses))

        return arrange(groups.mean()), arrange(groups.sem())

    def markdown(self) -> str:
        return "\n".join(self._section(experiment) for experiment in self.experiments)

    def _section(self, experiment: str) -> str:
        plan = EXPERIMENTS[experiment]
        means, errors = self.summary(experiment)
        facts = {"True edges": "true_edges"} | ({"Floor": "floor"} if plan.measure == "shd" else {})
        known = [self.summary(experiment, fact)[0].iloc[:, 0] for fact in facts.values()]
        rows = [
            [
                f"{value:,g}",
                *(f"{round(column[value], 1):g}" for column in known),
                *(_with_error(means.at[value, name], errors.at[value, name]) for name in means),
            ]
            for value in plan.scenarios
        ]
        measure = "SHD to the true DAG" if plan.measure == "shd" else "SHD between equivalence classes"
        table = markdown_table([plan.varies, *facts, *plan.analyses], rows)
        return f"### {plan.title}\n\nMean {measure} (standard error).\n\n{table}\n"


def _with_error(mean: float, error: float) -> str:
    return f"{mean:.2f}" if pd.isna(error) else f"{mean:.2f} ({error:.2f})"


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in [header, ["---"] * len(header), *rows])
