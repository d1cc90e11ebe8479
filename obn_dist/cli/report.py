"""obn report: write a result's page again, without the data."""

from argparse import ArgumentParser, Namespace


def add_threshold(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--threshold",
        metavar="STRENGTH|estimated|paper",
        help="the strength that a pair must exceed (default: 0.5); estimated: Scutari and Nagarajan's; "
        "paper: a directed probability above 0.5",
    )


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="a result folder")
    add_threshold(parser)
    parser.add_argument(
        "--effect",
        nargs=2,
        action="append",
        default=[],
        metavar=("CAUSE", "OUTCOME"),
        help="plot this effect, in place of those of the surest arrows; may be repeated",
    )
    parser.add_argument("--out", metavar="FILE", help="default: DIR/report.html, and each group's own")
    parser.add_argument("--overwrite", action="store_true", help="replace the file of --out if it exists")


def run(arguments: Namespace) -> None:
    from obn_dist.analysis.consensus import MAJORITY
    from obn_dist.api.result import Result, load
    from obn_dist.errors import InputError
    from obn_dist.files import refuse_existing, write_file
    from obn_dist.report.page import render, render_groups
    from obn_dist.store.format import REPORT
    from obn_dist.store.places import place_of, write
    from obn_dist.store.storage import group_places

    if arguments.out is not None and not arguments.out.lower().endswith((".html", ".htm")):
        raise InputError(f"The report is a web page, so end {arguments.out} in .html. 'obn export' writes figures.")
    if arguments.out:
        refuse_existing(arguments.out, arguments.overwrite)
    result, place = load(arguments.folder), place_of(arguments.folder)
    threshold = MAJORITY if arguments.threshold is None else arguments.threshold
    pages = []
    if isinstance(result, Result):
        page = render(result, threshold, arguments.effect)
    elif arguments.out and arguments.effect:
        raise InputError("The page of all groups has no effect plots. Leave out --out, or name one group's folder.")
    else:
        page = render_groups(result, result.differences, threshold)
        folders = {} if arguments.out else group_places(place, result)
        pages = [(folder, render(result[group], threshold, arguments.effect)) for group, folder in folders.items()]

    if arguments.out:
        write_file(arguments.out, page)
    else:
        for folder, content in [*pages, (place, page)]:
            write(folder, REPORT, content.encode())
    print(arguments.out or f"{place}/{REPORT}")
