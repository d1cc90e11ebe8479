"""obn study"""

import logging
from argparse import ArgumentParser, Namespace

from obn_dist.cli.options import add_settings, read_settings
from obn_dist.files import terminal_text
from obn_dist.settings import Resources
from obn_dist.study.scenarios import StudySettings


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--out", metavar="DIR", required=True, help="for the tables and figures; an unfinished study there is continued"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace another study in that folder")
    add_settings(parser, StudySettings)
    add_settings(parser, Resources)


def run(arguments: Namespace) -> None:
    settings, resources = read_settings(arguments, StudySettings), read_settings(arguments, Resources)

    from obn_dist.api.progress import progress_bar
    from obn_dist.study.running import run_study

    with progress_bar("simulated surveys") as on_progress:
        study = run_study(settings, resources, arguments.out, on_progress, arguments.overwrite)
    print(study.markdown(), end="")
    logging.getLogger("obn_dist").info("The figures and every trial are in %s.", terminal_text(arguments.out))
