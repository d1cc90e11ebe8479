"""obn users"""

import logging
from argparse import ArgumentParser, Namespace
from pathlib import Path

from obn_dist.cli.options import add_settings, read_settings
from obn_dist.errors import InputError, suggest
from obn_dist.service.users import Rights, check_name, editing_accounts, new_account, read_accounts

logger = logging.getLogger("obn_dist")


def users_options(parser: ArgumentParser) -> None:
    parser.add_argument("action", choices=["add", "renew", "remove", "list"], help="add and renew print a new token")
    parser.add_argument("name", nargs="?", metavar="NAME", help="the user, for every action but list")
    parser.add_argument("--users", required=True, type=Path, metavar="FILE", help="the file that 'obn serve' reads")
    parser.add_argument("--admin", action="store_true", help="add: may see and touch every job")
    add_settings(parser, Rights, skip=["admin"])


def users_command(arguments: Namespace) -> None:
    action, name, rights = arguments.action, arguments.name, read_settings(arguments, Rights)
    if (action == "list") == bool(name):
        raise InputError("Name a user for add, renew and remove, and none for list.")
    if action != "add" and rights != Rights():
        raise InputError(f"Only 'obn users add' takes rights and limits. To change them, edit {arguments.users}.")
    if action == "list":
        for name, account in read_accounts(arguments.users).items():
            own = account.model_dump(exclude_defaults=True, exclude={"token_sha256"})
            print(name, *(right if value is True else f"{right}={value:g}" for right, value in own.items()))
        return

    check_name(name)
    with editing_accounts(arguments.users) as accounts:
        if action == "add" and name in accounts:
            raise InputError(f"{name} is already a user. For a new token, use 'obn users renew {name}'.")
        if action != "add" and name not in accounts:
            raise InputError(f"There is no user {name!r} in {arguments.users}.{suggest(name, accounts)}")
        if action == "remove":
            del accounts[name]
        else:
            accounts[name], token = new_account(accounts.get(name, rights))
    if action == "remove":
        logger.info("Removed %s. Their jobs stay until an administrator deletes them.", name)
    else:
        print(token)
        logger.info("Give this token to %s. It is not stored, and cannot be shown again.", name)
