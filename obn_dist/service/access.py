"""Who may reach the server: where it listens, TLS, and the token."""

import ssl
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from hmac import compare_digest
from typing import Any

import grpc

from obn_dist.errors import InputError
from obn_dist.service.options import AUTHORIZATION, TOKEN_VARIABLE, Address, bearer, read_secret
from obn_dist.service.owner import is_owner
from obn_dist.service.status import ServiceError

SHORTEST_PUBLIC_TOKEN = 16


@dataclass(frozen=True)
class Access:
    listen: Address
    metrics: Address | None = None
    token: str | None = field(default=None, repr=False)
    tls_cert: str | None = None
    tls_key: str | None = None
    trusted_network: bool = False

    def __post_init__(self) -> None:
        if bool(self.tls_cert) != bool(self.tls_key):
            raise InputError("TLS needs both --tls-cert and --tls-key.")
        if self.trusted_network:
            return
        if self.metrics and not self.metrics.is_loopback:
            raise InputError(
                f"Metrics on {self.metrics} would be open to other machines. Use 127.0.0.1, or pass --trusted-network."
            )
        if self.listen.is_loopback:
            return
        if not self.tls_cert or self.token is None:
            raise InputError(
                f"{self.listen} is open to other machines, so it needs TLS (--tls-cert and --tls-key) and a "
                f"token (--token-file or {TOKEN_VARIABLE}). If you trust everyone on the network, "
                "pass --trusted-network instead."
            )
        if len(self.token.strip()) < SHORTEST_PUBLIC_TOKEN:
            raise InputError(
                f"A token of under {SHORTEST_PUBLIC_TOKEN} characters can be guessed. "
                "Make one with 'openssl rand -hex 32'."
            )

    def interceptors(self) -> list[grpc.aio.ServerInterceptor]:
        return [] if self.token is None else [_TokenCheck(self.token)]

    def admit(self, bound: Address, peer: str) -> None:
        if self.token is None and not self.trusted_network and not is_owner(peer, bound):
            raise ServiceError(
                grpc.StatusCode.PERMISSION_DENIED,
                "This server answers only the user who started it. To share it, start it with --token-file.",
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
    def __init__(self, token: str) -> None:
        self._expected = bearer(token).encode()

    async def intercept_service(self, continuation: Callable[[Any], Awaitable[Any]], handler_call_details: Any) -> Any:
        offered = dict(handler_call_details.invocation_metadata).get(AUTHORIZATION, "")
        is_probe = handler_call_details.method.startswith("/grpc.health.v1.Health/")
        if is_probe or compare_digest(offered.encode(), self._expected):
            return await continuation(handler_call_details)
        return grpc.stream_stream_rpc_method_handler(_turn_away)


async def _turn_away(requests: Any, context: grpc.aio.ServicerContext) -> None:
    await context.abort(
        grpc.StatusCode.UNAUTHENTICATED,
        f"The token is wrong or missing. Give the server's token with --token-file or {TOKEN_VARIABLE}.",
    )
