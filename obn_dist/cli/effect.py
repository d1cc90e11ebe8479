"""obn effect: the causal effect of one item on another."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from obn_dist.cli.answers import add_common, level_text, log_notices, print_json
from obn_dist.cli.tables import print_table
from obn_dist.command_settings import REPLICATES
from obn_dist.files import terminal_text

if TYPE_CHECKING:
    from obn_dist.questions.effects import Effect


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--cause", required=True, metavar="ITEM", help="the item that is set")
    parser.add_argument("--outcome", required=True, metavar="ITEM", help="the item that responds")
    parser.add_argument("--reference", metavar="LEVEL", help="the cause's level to compare with (default: the lowest)")
    add_common(parser, REPLICATES)


def run(arguments: Namespace) -> None:
    from obn_dist.api.result import load_one

    result = load_one(arguments.folder)
    effect = result.effect(arguments.cause, arguments.outcome, arguments.reference, replicates=arguments.replicates)
    if arguments.json:
        print_json(effect.to_dict())
    else:
        _print_effect(effect)
    log_notices(effect.notices)


def _print_effect(effect: "Effect") -> None:
    cause, outcome = effect.cause, effect.outcome
    with_intervals = ", with 95% intervals" if effect.replicates else ""
    title = (
        f"Effect on {outcome.name} of setting {cause.name} to each level, against {level_text(cause, effect.reference)}"
    )
    print(terminal_text(f"{title}{with_intervals}."))
    for heading, table in (
        ("Change in the expected level, in steps of the scale", effect.average),
        ("Change in the probability of each level", effect.effects),
    ):
        shown = table if effect.replicates else table.drop(columns=["lower", "upper", "replicates"], errors="ignore")
        named = {
            column: item for column, item in (("cause_level", cause), ("outcome_level", outcome)) if column in shown
        }
        shown = shown.assign(
            **{column: [level_text(item, at) for at in shown[column]] for column, item in named.items()}
        )
        print(f"\n{heading}:")
        print_table(shown.rename(columns={column: item.name for column, item in named.items()}), digits=3)
