"""The commands that ask a result a question: effect, rank and query."""

import json
import re
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from obn_dist.cli.printing import log_notices, print_table
from obn_dist.command_settings import RANKING_REPLICATES, REPLICATES
from obn_dist.errors import InputError
from obn_dist.files import terminal_text
from obn_dist.survey.items import Item, Level, describe_level

if TYPE_CHECKING:
    from obn_dist.questions.effects import Effect

_OUTCOME = "the item or trait that responds; with * or commas, the total of those items"


def effect_options(parser: ArgumentParser) -> None:
    parser.add_argument("--cause", required=True, metavar="ITEM", help="the item or trait that is set")
    parser.add_argument("--outcome", required=True, metavar="ITEM", help=_OUTCOME)
    parser.add_argument("--reference", metavar="LEVEL", help="the cause's level to compare with (default: the lowest)")
    _add_common(parser, REPLICATES)


def effect_command(arguments: Namespace) -> None:
    from obn_dist.api.result import load_one

    result = load_one(arguments.folder)
    effect = result.effect(arguments.cause, arguments.outcome, arguments.reference, replicates=arguments.replicates)
    if arguments.json:
        _print_json(effect.to_dict())
    else:
        _print_effect(effect)
    log_notices(effect.notices)


def _print_effect(effect: "Effect") -> None:
    cause, outcome = effect.cause, effect.outcome
    with_intervals = ", with 95% intervals" if effect.replicates else ""
    reference = _level_text(cause, effect.reference)
    setting = (
        "each level" if len(effect.average) != 1 else _level_text(cause, effect.average["cause_level"].tolist()[0])
    )
    title = f"Effect on {outcome.name} of setting {cause.name} to {setting}, against {reference}{with_intervals}."
    print(terminal_text(title))
    for heading, table in (
        (f"Change in the expected {effect.measure}, in {effect.unit}", effect.average),
        *([("Change in the probability of each level", effect.effects)] if outcome.levels else []),
    ):
        shown = table if effect.replicates else table.drop(columns=["lower", "upper", "replicates"], errors="ignore")
        named = {
            column: item for column, item in (("cause_level", cause), ("outcome_level", outcome)) if column in shown
        }
        shown = shown.assign(
            **{column: [_level_text(item, at) for at in shown[column]] for column, item in named.items()}
        )
        print(f"\n{heading}:")
        print_table(shown.rename(columns={column: item.name for column, item in named.items()}), digits=3)


def rank_options(parser: ArgumentParser) -> None:
    parser.add_argument("--outcome", required=True, metavar="ITEM", help=_OUTCOME)
    _add_common(parser, RANKING_REPLICATES)


def rank_command(arguments: Namespace) -> None:
    from obn_dist.api.result import load_one
    from obn_dist.questions.ensemble import records

    table = load_one(arguments.folder).rank(arguments.outcome, replicates=arguments.replicates)
    notices = table.attrs["notices"]
    if arguments.json:
        _print_json({"outcome": arguments.outcome, "ranking": records(table), "notices": notices})
    else:
        print(
            terminal_text(
                f"Change in the expected {table.attrs['measure']} of {arguments.outcome}, in {table.attrs['unit']}, "
                "when each item is set from low to high:"
            )
        )
        counts = zip(table["doubtful_edges"], table["edges"], strict=True)
        table["doubtful edges"] = [f"{doubtful} of {edges}" if edges else None for doubtful, edges in counts]
        resampled = ["lower", "upper", "path_share"] if table["replicates"].any() else []
        print_table(table[["item", "low", "high", "change", *resampled, "doubtful edges"]])
        print()
        if traits := table.loc[table["kind"] == "trait", "item"].tolist():
            print(terminal_text(f"Traits ({', '.join(traits)}) are raised by one standard deviation."))
        if resampled:
            print("lower, upper: the 95% interval. path_share: the replicates in which the item is a cause at all.")
        print("doubtful edges: those that carry the effect and are neither directed nor assumed.")
    log_notices(notices)


def query_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--target", required=True, metavar="ITEM", help="the item or trait whose distribution is wanted"
    )
    for option, meaning in (("--given", "an observed answer"), ("--do", "an answer that is set by intervention")):
        parser.add_argument(
            option, action="append", default=[], metavar="ITEM=LEVEL", help=f"{meaning}; repeat it, or use commas"
        )
    _add_common(parser, REPLICATES)


def query_command(arguments: Namespace) -> None:
    from obn_dist.api.result import load_one

    result = load_one(arguments.folder)
    names = [node.name for node in result.fitted.network.nodes]
    given, do = (_conditions(texts, names) for texts in (arguments.given, arguments.do))
    answer = result.query(arguments.target, given, do, replicates=arguments.replicates)
    if arguments.json:
        _print_json(answer.to_dict())
    else:
        print(terminal_text(answer.question) + (", with 95% intervals:" if answer.replicates else ":"))
        table = answer.table.assign(level=[_level_text(answer.target, level) for level in answer.target.levels])
        table = table if answer.target.levels else answer.moments
        print_table(table if answer.replicates else table.drop(columns=["lower", "upper"]), digits=3)
    log_notices(answer.notices)


def _conditions(texts: Sequence[str], names: Sequence[str]) -> dict[str, str]:
    """Names and labels may hold commas and equals signs themselves, so the known names decide where to split."""
    known = "|".join(re.escape(name) for name in sorted(names, key=len, reverse=True))
    conditions: dict[str, str] = {}
    for text in texts:
        for part in re.split(rf",\s*(?=(?:{known})\s*=)", text):
            match = re.fullmatch(rf"({known})\s*=(.+)", part, re.DOTALL) or re.fullmatch(r"(.+?)\s*=(.+)", part)
            if not match:
                raise InputError(f"{part!r} is not a condition. Write ITEM=LEVEL, such as sleep=2.")
            if match[1] in conditions:
                raise InputError(f"{match[1]!r} is named twice. Give it one level.")
            conditions[match[1]] = match[2].strip()
    return conditions


def _add_common(parser: ArgumentParser, replicates: int) -> None:
    parser.add_argument("folder", metavar="DIR", help="a result folder")
    parser.add_argument(
        "--replicates", type=int, metavar="N", help=f"the most replicates to use for intervals (default: {replicates})"
    )
    parser.add_argument("--json", action="store_true", help="print JSON")


def _print_json(content: dict[str, Any]) -> None:
    print(json.dumps(content, indent=2, allow_nan=False))


def _level_text(item: Item, level: Level) -> str:
    return describe_level(level, item.labels[item.levels.index(level)])
