"""obn learn"""

import logging
from argparse import ArgumentParser, Namespace

from obn_dist.cli.options import add_settings, read_settings
from obn_dist.settings import Resources, Settings


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help="the survey: CSV, Excel, SPSS, Stata, SAS, Parquet or Arrow")
    parser.add_argument(
        "--out",
        metavar="DIR",
        required=True,
        help="the result folder or an s3:// URI; an unfinished run there is continued",
    )
    parser.add_argument("--overwrite", action="store_true", help="replace another analysis in that folder")
    add_settings(parser, Settings)
    add_settings(parser, Resources)


def run(arguments: Namespace) -> None:
    settings, resources = read_settings(arguments, Settings), read_settings(arguments, Resources)

    from obn_dist.api.job import announce, prepare
    from obn_dist.api.progress import progress_bar
    from obn_dist.api.run import run as run_job
    from obn_dist.cli.closing import print_result
    from obn_dist.cluster.connection import connect

    job = prepare(arguments.data, settings)
    announce(job)
    with connect(resources) as cluster, progress_bar() as on_progress:
        try:
            result = run_job(job, cluster, arguments.out, on_progress, overwrite=arguments.overwrite)
        except KeyboardInterrupt:
            logging.getLogger("obn_dist").info("Finished replicates are kept. The same command continues.")
            raise
    print_result(result, arguments.out)
