"""What the commands that talk to a server share."""

import os
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from obn_dist.service.options import DEFAULT_ADDRESS, TOKEN_VARIABLE, find_token

if TYPE_CHECKING:
    from obn_dist.service.client import Client

JOB_FAILED = 1


def add_server_options(parser: ArgumentParser, default: str = f"$OBN_SERVER or {DEFAULT_ADDRESS}") -> None:
    parser.add_argument("--server", metavar="HOST:PORT", help=f"where 'obn serve' listens (default: {default})")
    parser.add_argument("--token-file", metavar="FILE", help=f"your token (or set {TOKEN_VARIABLE})")
    parser.add_argument(
        "--ca-file",
        metavar="FILE",
        default=os.environ.get("OBN_CA_FILE") or None,
        help="use TLS and trust this certificate (or set OBN_CA_FILE)",
    )
    parser.add_argument("--trusted-network", action="store_true", help="reach another machine without TLS")


def add_job_options(parser: ArgumentParser, label_help: str, limit_help: str) -> None:
    parser.add_argument("--label", action="append", default=[], metavar="NAME=VALUE", help=f"{label_help}; repeatable")
    parser.add_argument("--time-limit-s", type=float, metavar="SECONDS", help=limit_help)


def read_labels(arguments: Namespace) -> dict[str, str]:
    return dict(label.partition("=")[::2] for label in arguments.label)


def open_client(arguments: Namespace) -> "Client":
    from obn_dist.service.client import Client

    return Client(
        arguments.server or os.environ.get("OBN_SERVER") or DEFAULT_ADDRESS,
        token=find_token(arguments.token_file),
        ca_file=arguments.ca_file,
        trusted_network=arguments.trusted_network,
    )
