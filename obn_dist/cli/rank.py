"""obn rank: all items by their effect on one outcome."""

from argparse import ArgumentParser, Namespace

from obn_dist.cli.answers import add_common, log_notices, print_json
from obn_dist.cli.tables import print_table
from obn_dist.command_settings import RANKING_REPLICATES
from obn_dist.files import terminal_text


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--outcome", required=True, metavar="ITEM", help="the item to be changed")
    add_common(parser, RANKING_REPLICATES)


def run(arguments: Namespace) -> None:
    from obn_dist.api.result import load_one
    from obn_dist.questions.ensemble import records

    table = load_one(arguments.folder).rank(arguments.outcome, replicates=arguments.replicates)
    notices = table.attrs["notices"]
    if arguments.json:
        print_json({"outcome": arguments.outcome, "ranking": records(table), "notices": notices})
    else:
        print(
            terminal_text(
                f"Change in the expected level of {arguments.outcome} when each item is set from low to high:"
            )
        )
        counts = zip(table["doubtful_edges"], table["edges"], strict=True)
        table["doubtful edges"] = [f"{doubtful} of {edges}" if edges else None for doubtful, edges in counts]
        resampled = ["lower", "upper", "path_share"] if table["replicates"].any() else []
        print_table(table[["item", "low", "high", "change", *resampled, "doubtful edges"]])
        print()
        if resampled:
            print("lower, upper: the 95% interval. path_share: the replicates in which the item is a cause at all.")
        print("doubtful edges: those that carry the effect and are neither directed nor assumed.")
    log_notices(notices)
