"""obn compare"""

import logging
from argparse import ArgumentParser, Namespace

from obn_dist.catalogue import METHODS
from obn_dist.cli.options import add_settings
from obn_dist.files import terminal_text
from obn_dist.settings import Resources, Settings

_NOT_HERE = ("method", "by")
_MOST_PAIRS = 40


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help="the survey, in any format that 'obn learn' reads")
    parser.add_argument(
        "--out", metavar="DIR", required=True, help="for the tables, the figure and each method's result folder"
    )
    parser.add_argument(
        "--methods", help=f"comma-separated, from {', '.join(METHODS)} (default: all that suit the survey)"
    )
    parser.add_argument("--truth", metavar="FILE", help="a known graph to score against: a CSV of from,to")
    parser.add_argument(
        "--threshold", default=0.5, help="the strength that an edge must exceed, 'estimated' or 'paper' (default: 0.5)"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace other analyses in that folder")
    add_settings(parser, Settings, skip=_NOT_HERE)
    add_settings(parser, Resources)


def run(arguments: Namespace) -> None:
    from obn_dist.api.compare import compare
    from obn_dist.cli.tables import print_table
    from obn_dist.store.places import place_of

    comparison = compare(**{name: value for name, value in vars(arguments).items() if name != "run"})
    if len(agreement := comparison.agreement):
        print("Pairs that the methods join, most agreed first (— is undirected):\n")
        print_table(agreement.head(_MOST_PAIRS))
        print(f"... and {len(agreement) - _MOST_PAIRS:,} more in agreement.csv\n" * (len(agreement) > _MOST_PAIRS))
    print("Pairs that each two methods both join:\n")
    print_table(comparison.overlap)
    if comparison.accuracy is not None:
        print("\nAgainst the known graph:\n")
        print_table(comparison.accuracy)
    where = terminal_text(str(place_of(arguments.out)))
    logging.getLogger("obn_dist").info("The comparison is in %s; open comparison.svg there.", where)
