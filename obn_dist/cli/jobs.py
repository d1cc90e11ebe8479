"""obn jobs"""

import json
import logging
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING, Any

from obn_dist.cli.printing import print_table
from obn_dist.cli.remote import JOB_FAILED, add_server_options, open_client
from obn_dist.errors import InputError
from obn_dist.files import terminal_text
from obn_dist.service.status import JobStatus, RunningEdge, State

if TYPE_CHECKING:
    from obn_dist.service.client import Client

logger = logging.getLogger("obn_dist")

EDGES_SHOWN = 20


def _fields(status: JobStatus) -> dict[str, Any]:
    times = {"created": status.created, "ended": status.ended}
    return {
        **{name: getattr(status, name) for name in ("id", "state", "done", "total", "file_name")},
        **{name: time and time.astimezone().isoformat(timespec="seconds") for name, time in times.items()},
        "request_id": status.request_id,
        "error": status.error,
    }


def _print_rows(rows: Any, columns: Any) -> None:
    import pandas as pd

    print_table(pd.DataFrame(rows, columns=columns))


def _report(status: JobStatus, as_json: bool) -> None:
    if as_json:
        print(json.dumps(_fields(status) | {"edges": [edge._asdict() for edge in status.edges]}), flush=True)
    else:
        print(f"{status.id} {status.state}")


def list_jobs(client: "Client", arguments: Namespace) -> int:
    jobs = [_fields(status) for status in client.jobs()]
    if arguments.json:
        print(json.dumps(jobs))
    elif jobs:
        _print_rows(jobs, ["id", "state", "done", "total", "created", "file_name"])
    else:
        logger.info("The server has no jobs.")
    return 0


def show(client: "Client", arguments: Namespace) -> int:
    status = next(client.watch(arguments.id))
    if arguments.json:
        _report(status, as_json=True)
        return 0
    for name, value in _fields(status).items():
        if value not in (None, ""):
            print(f"{name:<12}{terminal_text(str(value))}")
    if status.edges:
        print("\nThe most probable edges so far:")
        first = 0 if status.edges[0].group else 1
        _print_rows([edge[first:] for edge in status.edges[:EDGES_SHOWN]], RunningEdge._fields[first:])
    return 0


def _exit_status(status: JobStatus) -> int:
    if status.state is State.SUCCEEDED:
        return 0
    logger.error("%s", terminal_text(status.why_no_result()))
    return JOB_FAILED


def watch(client: "Client", arguments: Namespace) -> int:
    if getattr(arguments, "json", False):
        return _exit_status(client.wait(arguments.id, lambda status: _report(status, as_json=True)))
    status = client.wait(arguments.id, progress=True)
    _report(status, as_json=False)
    return _exit_status(status)


def fetch(client: "Client", arguments: Namespace) -> int:
    from obn_dist.cli.printing import print_result
    from obn_dist.store.ownership import check_out

    check_out(arguments.out, arguments.overwrite)
    if failure := _exit_status(client.wait(arguments.id, progress=True)):
        return failure
    print_result(client.result(arguments.id, arguments.out, overwrite=arguments.overwrite), arguments.out)
    return 0


def cancel(client: "Client", arguments: Namespace) -> int:
    _report(client.cancel(arguments.id), arguments.json)
    return 0


def delete(client: "Client", arguments: Namespace) -> int:
    client.delete(arguments.id)
    logger.info("Deleted job %s and its data.", arguments.id)
    return 0


ACTIONS = {"list": list_jobs, "show": show, "watch": watch, "fetch": fetch, "cancel": cancel, "delete": delete}


def jobs_options(parser: ArgumentParser) -> None:
    parser.add_argument("action", choices=ACTIONS, help="watch and fetch return when the job has ended")
    parser.add_argument("id", nargs="?", metavar="ID", help="the job, for every action but list")
    parser.add_argument("--out", metavar="DIR", help="fetch: the result folder or an s3:// URI")
    parser.add_argument("--overwrite", action="store_true", help="fetch: replace another analysis in that folder")
    parser.add_argument("--json", action="store_true", help="list, show, cancel: print JSON. watch: a line per change")
    add_server_options(parser)


def jobs_command(arguments: Namespace) -> int:
    action = arguments.action
    if action == "list" and arguments.id:
        raise InputError("'obn jobs list' takes no id. For one job, use 'obn jobs show ID'.")
    if action != "list" and not arguments.id:
        raise InputError(f"Name the job, as in 'obn jobs {action} ID'. 'obn jobs list' shows the ids.")
    if (action == "fetch") != (arguments.out is not None):
        raise InputError("fetch needs --out, and no other action takes it: 'obn jobs fetch ID --out DIR'.")
    with open_client(arguments) as client:
        return ACTIONS[action](client, arguments)
