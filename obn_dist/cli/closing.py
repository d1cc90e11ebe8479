"""What `obn learn` prints at the end: the strongest edges, or those that differ most between groups."""

import logging
from typing import Any

import pandas as pd

from obn_dist.analysis.verdicts import VERDICTS
from obn_dist.api.result import GroupResults, Result
from obn_dist.cli.tables import print_table
from obn_dist.files import terminal_text
from obn_dist.store import format as files
from obn_dist.store.places import Location, place_of

_ROWS = 20


def _print_top(table: pd.DataFrame, where_the_rest_is: str) -> None:
    print_table(table.head(_ROWS))
    if len(table) > _ROWS:
        print(f"... and {len(table) - _ROWS:,} more in {where_the_rest_is}")


def _print_edges(result: Result) -> None:
    directed = result.best["directed"]
    count = directed.sum() + (~directed).sum() // 2
    score = "" if pd.isna(result.score) else f", score {result.score:.2f}"
    print(f"Best network: {count:,} edge{'' if count == 1 else 's'} among {len(result.items):,} items{score}.")

    edges = result.edges
    # Rows come strongest first, so this keeps the direction that each pair leans to.
    pairs = edges[~pd.Series(map(frozenset, zip(edges["from"], edges["to"], strict=True))).duplicated()]
    columns = ["from", "to", "verdict"]
    if result.settings.bootstrap:
        pairs = pairs[pairs["strength"] > 0.5]
        columns[2:2] = ["probability", "strength", "direction"]
        print(f"{len(pairs):,} pairs are linked in over half of {result.settings.bootstrap:,} resamples.")
    if len(pairs):
        print()
        _print_top(pairs[columns], files.EDGES_CSV)
        print()
        for verdict, meaning in VERDICTS.items():
            if verdict in set(pairs["verdict"].head(_ROWS)):
                print(f"{verdict}: {meaning}")


def _print_groups(results: GroupResults) -> None:
    rows: list[dict[str, Any]] = [
        {"group": group, "rows": f"{result.summary['rows_used']:,}", "edges": result.network.to_undirected().size()}
        for group, result in results.items()
    ]
    _print_top(pd.DataFrame(rows), f"{files.GROUPS}/")
    if len(results.differences):
        print("\nThe pairs that differ most between groups:\n")
        columns = ["from", "to", "difference", "kind", "highest", "lowest"]
        _print_top(results.differences[columns], files.DIFFERENCES_CSV)


def print_result(result: Result | GroupResults, out: Location | None = None) -> None:
    log = logging.getLogger("obn_dist")
    if isinstance(result, GroupResults):
        _print_groups(result)
    else:
        for notice in result.summary["details"].get("notices", ()):
            log.warning("%s", terminal_text(notice))
        _print_edges(result)
    if out is not None:
        log.info("The result is in %s; open %s there.", terminal_text(str(place_of(out))), files.REPORT)
