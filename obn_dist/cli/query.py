"""obn query: an item's distribution, given observations or interventions."""

import re
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence

from obn_dist.cli.answers import add_common, level_text, log_notices, print_json
from obn_dist.cli.tables import print_table
from obn_dist.command_settings import REPLICATES
from obn_dist.errors import InputError
from obn_dist.files import terminal_text


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--target", required=True, metavar="ITEM", help="the item whose distribution is wanted")
    for option, meaning in (("--given", "an observed answer"), ("--do", "an answer that is set by intervention")):
        parser.add_argument(
            option, action="append", default=[], metavar="ITEM=LEVEL", help=f"{meaning}; repeat it, or use commas"
        )
    add_common(parser, REPLICATES)


def run(arguments: Namespace) -> None:
    from obn_dist.api.result import load_one

    result = load_one(arguments.folder)
    given, do = (_conditions(texts, result.names) for texts in (arguments.given, arguments.do))
    answer = result.query(arguments.target, given, do, replicates=arguments.replicates)
    if arguments.json:
        print_json(answer.to_dict())
    else:
        print(terminal_text(answer.question) + (", with 95% intervals:" if answer.replicates else ":"))
        table = answer.table.assign(level=[level_text(answer.target, level) for level in answer.target.levels])
        print_table(table if answer.replicates else table[["level", "probability"]], digits=3)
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
