"""The simulation study, continuing whatever its folder already holds."""

import pandas as pd

from obn_dist.api.progress import OnProgress, Reporter
from obn_dist.cluster.connection import connect
from obn_dist.cluster.driver import run_schemes
from obn_dist.files import csv_text
from obn_dist.report.canvas import write_figure
from obn_dist.settings import Resources
from obn_dist.store import format as files
from obn_dist.store.checkpoint import Checkpoint
from obn_dist.store.ownership import Claim
from obn_dist.store.places import Location, write
from obn_dist.study.figures import FIGURES, study_figures
from obn_dist.study.scenarios import EXPERIMENTS, StudySettings
from obn_dist.study.tables import TRIAL_KEY, Study
from obn_dist.study.trials import Trials
from obn_dist.version import __version__


def run_study(
    settings: StudySettings, resources: Resources, out: Location, on_progress: OnProgress, overwrite: bool = False
) -> Study:
    claim = Claim(
        "study.json",
        {"seed": settings.seed, "version": __version__},
        {"seed": "a study with another seed", "version": "a study of another version"},
        tuple(f"{stem}.{ending}" for stem in FIGURES for ending in files.FIGURE_ENDINGS),
    )
    with claim.holding(out, overwrite) as place, connect(resources) as cluster:
        kept = {
            name: Checkpoint(place / files.PARTIAL / name, settings.repeats * len(EXPERIMENTS[name].scenarios))
            for name in settings.experiments
        }
        reporter = Reporter(on_progress, kept.values(), "surveys")
        run_schemes({Trials(name, settings.seed): own for name, own in kept.items()}, cluster, reporter.tell_if_due)
        reporter.tell()

        rows = [row for own in kept.values() for batch in own.batches() for row in batch["rows"].flatten().to_pylist()]
        trials = pd.DataFrame(rows).drop_duplicates(TRIAL_KEY).sort_values("repeat", kind="stable", ignore_index=True)
        study = Study(settings.experiments, trials)
        write(place, "trials.csv", csv_text(study.trials))
        write(place, "tables.md", study.markdown())
        for stem, figure in study_figures(study):
            write_figure(place, stem, figure)
    return study
