"""The users of a shared server: a file of names and hashed tokens, which may change while the server runs."""

import logging
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

import tomli_w
from filelock import FileLock
from pydantic import BaseModel, ConfigDict, Field, field_validator

from obn_dist.documents import read_document
from obn_dist.errors import InputError
from obn_dist.files import write_file

logger = logging.getLogger(__name__)


class Rights(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    admin: bool = False
    max_user_queue: int | None = Field(None, ge=1, description="this user's own limit on unfinished jobs")
    max_user_mb: float | None = Field(None, gt=0, description="this user's own limit on stored data and results")


class Account(Rights):
    token_sha256: str = Field(pattern=r"^[0-9a-f]{64}$")


@dataclass(frozen=True)
class User:
    name: str
    rights: Rights

    def may_see(self, owner: str) -> bool:
        return self.rights.admin or owner == self.name

    def __str__(self) -> str:
        return self.name or "the operator"


OPERATOR = User("", Rights(admin=True))
"""Whoever has the server's own token, or is let in without one."""


def check_name(name: str) -> None:
    if not re.fullmatch(r"[\w.@-]{1,64}", name):
        raise InputError(f"{name!r} is not a user's name. Use up to 64 letters, digits and the signs . _ - @")


class _Document(BaseModel):
    model_config = ConfigDict(extra="forbid")

    users: dict[str, Account] = {}

    @field_validator("users")
    @classmethod
    def _distinct(cls, users: dict[str, Account]) -> dict[str, Account]:
        for name in users:
            check_name(name)
        if len({account.token_sha256 for account in users.values()}) < len(users):
            raise ValueError("two users have the same token")
        return users


def token_hash(token: str) -> str:
    """Tokens are 256 random bits, so a slow or salted hash would add nothing."""
    return sha256(token.encode()).hexdigest()


def new_account(rights: Rights) -> tuple[Account, str]:
    token = secrets.token_hex(32)
    return Account(**dict(rights) | {"token_sha256": token_hash(token)}), token


def read_accounts(path: Path) -> dict[str, Account]:
    return read_document(path, _Document, "users file", "Correct it, or make a new one with 'obn users add'.").users


@contextmanager
def editing_accounts(path: Path) -> Iterator[dict[str, Account]]:
    if path.suffix.lower() == ".json":
        raise InputError("A users file is TOML. Give it a name such as users.toml.")
    with FileLock(path.with_name(f".{path.name}.lock")):
        accounts = read_accounts(path) if path.exists() else {}
        yield accounts
        with suppress(FileExistsError):
            path.touch(0o600, exist_ok=False)
        write_file(path, tomli_w.dumps(_Document(users=accounts).model_dump(exclude_defaults=True)))


class Users:
    """Looks at the file at every call, so that a change holds at once."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._stamp = self._current_stamp()
        self._by_hash = self._read()

    def _current_stamp(self) -> tuple[int, ...]:
        try:
            found = self._path.stat()
        except OSError:
            return ()
        return found.st_ino, found.st_ctime_ns, found.st_size

    def _read(self) -> dict[str, User]:
        return {account.token_sha256: User(name, account) for name, account in read_accounts(self._path).items()}

    def holder(self, token: str) -> User | None:
        if (stamp := self._current_stamp()) != self._stamp:
            self._stamp = stamp
            try:
                self._by_hash = self._read()
                logger.info("The users file has changed. Users: %d.", len(self._by_hash))
            except InputError as error:
                logger.error("%s Until then the users stay as they were.", error)
        return self._by_hash.get(token_hash(token))
