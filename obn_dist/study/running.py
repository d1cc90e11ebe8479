"""The simulation study, continuing whatever its folder already holds."""

import logging
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import pandas as pd

from obn_dist.api.folders import FIGURE_ENDINGS, own_folder, write_figure
from obn_dist.api.progress import Progress
from obn_dist.cluster.connection import connect
from obn_dist.cluster.scheduler import Cluster
from obn_dist.cluster.warmup import Kernels, compile_once
from obn_dist.errors import InputError
from obn_dist.files import csv_text
from obn_dist.settings import Resources, Settings
from obn_dist.store import format as files
from obn_dist.store.places import Location, Place, write
from obn_dist.study.figures import FIGURES, study_figures
from obn_dist.study.scenarios import ANALYSES, EXPERIMENTS, Scenario, StudySettings
from obn_dist.study.tables import TRIAL_KEY, Study
from obn_dist.study.trials import Trial, run_trial
from obn_dist.version import __version__

_log = logging.getLogger("obn_dist")
_MARKER, _TRIALS = "study.json", "trials.arrow"
_SAVE_EVERY_S = 3
_SECONDS_PER_TRIAL = 0.3

Rows = dict[tuple[str, int, str], dict[str, Any]]
"""The rows of `Study.trials`, by their key."""


def run_study(
    settings: StudySettings,
    resources: Resources,
    out: Location,
    on_progress: Callable[[Progress], None],
    overwrite: bool = False,
) -> Study:
    analyses: dict[Scenario, dict[str, None]] = {}
    for experiment in map(EXPERIMENTS.__getitem__, settings.experiments):
        for scenario in experiment.scenarios.values():
            analyses.setdefault(scenario, {}).update(dict.fromkeys(experiment.analyses.values()))
    cases = [(scenario, repeat) for repeat in range(settings.repeats) for scenario in analyses]

    with own_folder(out, _MARKER, overwrite) as place, connect(resources) as cluster:
        rows = _resume(place, settings, overwrite)
        trials = [
            Trial(scenario, repeat, left, settings.seed)
            for scenario, repeat in cases
            if (left := tuple(name for name in analyses[scenario] if (scenario.name, repeat, name) not in rows))
        ]
        if resumed := len(cases) - len(trials):
            _log.info("Continuing from %s finished surveys.", f"{resumed:,}")
        _run_trials(
            trials, cluster, place, rows, lambda done: on_progress(Progress(resumed + done, len(cases), resumed))
        )

        wanted = [rows[scenario.name, repeat, name] for scenario, repeat in cases for name in analyses[scenario]]
        study = Study(settings.experiments, pd.DataFrame(wanted))
        write(place, "trials.csv", csv_text(study.trials))
        write(place, "tables.md", study.markdown())
        for stem, figure in study_figures(study):
            write_figure(place, stem, figure)
    return study


def _key(row: dict[str, Any]) -> Any:
    return tuple(row[column] for column in TRIAL_KEY)


def _resume(place: Place, settings: StudySettings, overwrite: bool) -> Rows:
    wanted = files.json_text({"seed": settings.seed, "version": __version__})
    stored = place.read(_MARKER).to_pybytes() if _MARKER in place.names() else None
    if stored == wanted:
        kept = files.read_table(place, _TRIALS).to_pylist() if _TRIALS in place.names() else []
        return {_key(row): row for row in kept}
    if stored is not None and not overwrite:
        raise InputError(
            f"{place} holds a study with another seed or of another version. "
            "Choose another --out, or add --overwrite to replace it."
        )
    for name in (_TRIALS, *(f"{stem}.{ending}" for stem in FIGURES for ending in FIGURE_ENDINGS)):
        place.remove(name)
    write(place, _MARKER, wanted)
    return {}


def _run_trials(trials: list[Trial], cluster: Cluster, place: Place, rows: Rows, tell: Callable[[int], None]) -> None:
    """Adds to `rows`, and keeps them in the folder as they arrive and on any interruption."""
    if not trials:
        return

    def save() -> None:
        if rows:
            files.write_table(place, _TRIALS, pd.DataFrame(rows.values()))

    prepare = partial(_compile, sorted({name for trial in trials for name in trial.analyses}))
    prepare()
    tell(0)
    saved_at = time.monotonic()
    try:
        for done, (_, new) in enumerate(cluster.map(run_trial, trials, seconds=_SECONDS_PER_TRIAL, prepare=prepare), 1):
            rows.update((_key(row), row) for row in new)
            tell(done)
            if time.monotonic() - saved_at > _SAVE_EVERY_S:
                save()
                saved_at = time.monotonic()
    finally:
        save()


def _compile(analyses: Sequence[str]) -> None:
    for settings in (Settings(**ANALYSES[name]) for name in analyses):
        compile_once(Kernels(settings.method, settings.search, settings.link))
