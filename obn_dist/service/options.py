"""What an operator sets on a server, and what a client needs to reach one."""

import logging
import os
import re
from ipaddress import ip_address
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field

from obn_dist.errors import InputError

DEFAULT_ADDRESS = "127.0.0.1:50051"
CHUNK_BYTES = 2**20
MOST_LABELS, LONGEST_LABEL = 32, 128
KEEPALIVE_MS = 30_000
TOKEN_VARIABLE = "OBN_TOKEN"
AUTHORIZATION = "authorization"


class Limits(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    max_upload_mb: float = Field(2000, gt=0, description="the largest file, in millions of bytes")
    max_queue: int = Field(1000, ge=1, description="the most unfinished jobs, uploads included")
    max_job_size: float = Field(1e13, gt=0, description="the most rows × items × (bootstrap + 1) × restarts")
    parallel_jobs: int = Field(4, ge=1, description="jobs that run at once in each tenfold range of cost")
    upload_timeout_s: float = Field(60, gt=0, description="how long an upload may take for 64 KB")
    max_user_queue: int = Field(200, ge=1, description="the most unfinished jobs of one named user")
    max_user_mb: float = Field(20_000, gt=0, description="the most data and results of one named user")
    time_limit_s: float | None = Field(None, gt=0, description="a job fails once it has run this long")
    keep_days: float | None = Field(None, gt=0, description="delete jobs this long after they end; default: never")
    runner_timeout_s: float = Field(20, ge=5, description="how long the runner may be silent before it is replaced")


class Address(NamedTuple):
    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> "Address":
        try:
            parts = urlsplit(f"//{text}")
            if parts.hostname and parts.port is not None and parts.netloc == text and "@" not in text:
                return cls(parts.hostname, parts.port)
        except ValueError:
            pass
        raise InputError(f"{text!r} is not an address. Write HOST:PORT, such as {DEFAULT_ADDRESS}.")

    @property
    def is_loopback(self) -> bool:
        try:
            return ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def read_secret(path: str | Path, purpose: str) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read the {purpose} {path}: {error.strerror}. Check the path.") from None


def find_token(token_file: str | Path | None) -> str | None:
    """From a file or the environment, since any user can read a command line."""
    if token_file is None:
        return os.environ.get(TOKEN_VARIABLE)
    return read_secret(token_file, "token file").decode("utf-8-sig", errors="replace")


def bearer(token: str) -> str:
    """The metadata value that carries a token."""
    if not re.fullmatch(r"[!-~]+", token.strip()):
        raise InputError(
            "The token is empty, or has spaces or characters outside ASCII. Make one with 'openssl rand -hex 32'."
        )
    return f"Bearer {token.strip()}"


def log_with_times() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", force=True)
    logging.getLogger("obn_dist").setLevel(logging.INFO)
