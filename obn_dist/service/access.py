"""Who may reach the server: where it listens, TLS, and the tokens."""

import logging
import ssl
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field
from hmac import compare_digest
from typing import Any

import grpc

from obn_dist.errors import InputError
from obn_dist.service.options import AUTHORIZATION, TOKEN_VARIABLE, Address, bearer, read_secret
from obn_dist.service.owner import is_owner
from obn_dist.service.status import ServiceError
from obn_dist.service.users import OPERATOR, User, Users

logger = logging.getLogger(__name__)

SHORTEST_PUBLIC_TOKEN = 16
_WRONG_TOKEN = f"The token is wrong or missing. Give your token with --token-file or {TOKEN_VARIABLE}."

Metadata = Iterable[tuple[str, Any]]


@dataclass(frozen=True)
class Access:
    listen: Address
    metrics: Address | None = None
    token: str | None = field(default=None, repr=False)
    tls_cert: str | None = None
    tls_key: str | None = None
    trusted_network: bool = False
    users: Users | None = None

    def __post_init__(self) -> None:
        if bool(self.tls_cert) != bool(self.tls_key):
            raise InputError("TLS needs both --tls-cert and --tls-key.")
        if self.token is not None:
            bearer(self.token)
        if self.trusted_network:
            return
        if self.metrics and not self.metrics.is_loopback:
            raise InputError(
                f"Metrics on {self.metrics} would be open to other machines. Use 127.0.0.1, or pass --trusted-network."
            )
        if self.listen.is_loopback:
            return
        if not self.tls_cert or not self._needs_token:
            raise InputError(
                f"{self.listen} is open to other machines, so it needs TLS (--tls-cert and --tls-key) and a "
                f"token (--users, --token-file or {TOKEN_VARIABLE}). If you trust everyone on the network, "
                "pass --trusted-network instead."
            )
        if self.token is not None and len(self.token.strip()) < SHORTEST_PUBLIC_TOKEN:
            raise InputError(
                f"A token of under {SHORTEST_PUBLIC_TOKEN} characters can be guessed. "
                "Make one with 'openssl rand -hex 32'."
            )

    @property
    def _needs_token(self) -> bool:
        return self.token is not None or self.users is not None

    def interceptors(self) -> list[grpc.aio.ServerInterceptor]:
        return [_TokenCheck(self._holder)] if self._needs_token else []

    def _holder(self, metadata: Metadata) -> User | None:
        offered = dict(metadata).get(AUTHORIZATION, "")
        if self.token is not None and compare_digest(offered.encode(), bearer(self.token).encode()):
            return OPERATOR
        scheme, _, token = offered.partition(" ")
        return self.users.holder(token) if self.users and scheme == "Bearer" else None

    def admit(self, bound: Address, context: grpc.aio.ServicerContext) -> User:
        """Who is calling. Raises to turn them away."""
        if self._needs_token:
            if user := self._holder(context.invocation_metadata()):
                return user
            raise ServiceError(grpc.StatusCode.UNAUTHENTICATED, _WRONG_TOKEN)
        if self.trusted_network or is_owner(context.peer(), bound):
            return OPERATOR
        raise ServiceError(
            grpc.StatusCode.PERMISSION_DENIED,
            "This server answers only the user who started it. To share it, start it with --users or --token-file.",
        )

    def bind(self, server: grpc.aio.Server) -> Address:
        """Open the port, and return it: port 0 asks for any free one."""
        # A name binds if any one of its addresses does, so two servers could both have "localhost".
        address = self.listen._replace(host="127.0.0.1") if self.listen.host == "localhost" else self.listen
        try:
            if self.tls_cert and self.tls_key:
                port = server.add_secure_port(str(address), _credentials(self.tls_cert, self.tls_key))
            else:
                port = server.add_insecure_port(str(address))
        except RuntimeError:
            raise InputError(
                f"Cannot listen on {address}: the port is in use, or the address is not this machine's. "
                "Stop the other server or choose another --listen."
            ) from None
        return address._replace(port=port)


def _credentials(certificate: str, key: str) -> grpc.ServerCredentials:
    pair = read_secret(key, "TLS key"), read_secret(certificate, "TLS certificate")
    try:
        # gRPC would report a bad pair only as a port that it cannot bind.
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key, password="")
    except ssl.SSLError:
        raise InputError(
            f"{certificate} and {key} are not a certificate and its key. "
            "Give two PEM files, the key without a password."
        ) from None
    return grpc.ssl_server_credentials([pair])


class _TokenCheck(grpc.aio.ServerInterceptor):
    def __init__(self, holder: Callable[[Metadata], User | None]) -> None:
        self._holder = holder

    async def intercept_service(self, continuation: Callable[[Any], Awaitable[Any]], handler_call_details: Any) -> Any:
        is_probe = handler_call_details.method.startswith("/grpc.health.v1.Health/")
        if is_probe or self._holder(handler_call_details.invocation_metadata):
            return await continuation(handler_call_details)
        return grpc.stream_stream_rpc_method_handler(_turn_away)


async def _turn_away(requests: Any, context: grpc.aio.ServicerContext) -> None:
    logger.warning("Turned away a call from %s with a wrong token or none.", context.peer())
    await context.abort(grpc.StatusCode.UNAUTHENTICATED, _WRONG_TOKEN)
