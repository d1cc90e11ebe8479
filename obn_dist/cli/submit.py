"""obn submit"""

import sys
from argparse import ArgumentParser, Namespace
from contextlib import redirect_stdout

from obn_dist.cli.jobs import fetch, watch
from obn_dist.cli.options import add_settings, read_settings
from obn_dist.cli.remote import add_job_options, add_server_options, open_client, read_labels
from obn_dist.settings import Settings


def submit_options(parser: ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help="the survey, as for 'obn learn'")
    parser.add_argument("--wait", action="store_true", help="return when the job ends")
    parser.add_argument("--out", metavar="DIR", help="wait, and fetch the result into this folder")
    parser.add_argument("--overwrite", action="store_true", help="replace another analysis in that folder")
    parser.add_argument(
        "--request-id", metavar="TEXT", help="repeating the same request then prints the first job's id"
    )
    add_job_options(parser, "a label to find the job by", "the job fails once it has run this long")
    add_server_options(parser)
    add_settings(parser, Settings)


def submit_command(arguments: Namespace) -> int:
    settings = read_settings(arguments, Settings)

    from obn_dist.service.client import check_destination, kept_on_server

    if arguments.out is not None:
        check_destination(arguments.out, arguments.overwrite, arguments.data, settings)
    with open_client(arguments) as client:
        arguments.id = client.submit(
            arguments.data,
            request_id=arguments.request_id,
            labels=read_labels(arguments),
            time_limit_s=arguments.time_limit_s,
            **dict(settings),
        )
        print(arguments.id, flush=True)
        # Scripts read the id from standard output, so nothing else goes there.
        with redirect_stdout(sys.stderr), kept_on_server(arguments.id):
            if arguments.out is not None:
                return fetch(client, arguments)
            return watch(client, arguments) if arguments.wait else 0
