"""obn stability"""

import logging
from argparse import ArgumentParser, Namespace

from obn_dist.cli.options import add_settings
from obn_dist.command_settings import NOT_USED, DroppingSettings
from obn_dist.files import terminal_text
from obn_dist.settings import Resources, Settings


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help="the survey, in any format that 'obn learn' reads")
    parser.add_argument("--out", metavar="DIR", help="a folder for the tables and the figure")
    parser.add_argument("--overwrite", action="store_true", help="replace another stability analysis in that folder")
    add_settings(parser, DroppingSettings)
    add_settings(parser, Settings, skip=NOT_USED)
    add_settings(parser, Resources)


def run(arguments: Namespace) -> None:
    from obn_dist.analysis.stability import CONFIDENCE, LEAST_CORRELATION, STATISTICS
    from obn_dist.api.stability import stability
    from obn_dist.cli.tables import print_table
    from obn_dist.store.places import place_of

    result = stability(**{name: value for name, value in vars(arguments).items() if name != "run"})
    means = result.correlations.groupby("dropped")[list(STATISTICS)].mean().T
    table = means.rename(columns=lambda share: f"{100 * share:g}%").assign(CS=result.coefficients)
    print("Mean correlation with the full data's network, by the share of respondents dropped:\n")
    print_table(table.reset_index(names="statistic"))
    print(
        f"\nCS: the largest share tried up to which {CONFIDENCE:.0%} of subsamples correlate at "
        f"{LEAST_CORRELATION} or more.\nBy convention it should be at least 0.25, and better 0.5."
    )
    if arguments.out is not None:
        where = terminal_text(str(place_of(arguments.out)))
        logging.getLogger("obn_dist").info("The tables are in %s; open stability.svg there.", where)
