"""Whether a loopback caller is the user who runs the server. Without a token, nobody else is answered."""

import os
import re
import socket
import struct
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import unquote

import psutil

Endpoint = tuple[str, int]

_IPV4_AS_IPV6 = re.compile(r"^::(ffff:)?(?=\d+\.)")
"""Linux writes ::ffff:127.0.0.1, and macOS ::127.0.0.1."""

# From sock_diag(7) and netlink(7).
_NETLINK_SOCK_DIAG, _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST, _TCP_ESTABLISHED = 4, 20, 1, 1
_HEADER = struct.Struct("=IHHII")
_REQUEST = struct.Struct("=BBxxi")
_SOCKET_ID = struct.Struct("!HH16s16sIq")
_STATE_AND_USER = struct.Struct(f"=xBxx{_SOCKET_ID.size}x12xI")


def user_from_kernel(caller: Endpoint, server: Endpoint) -> int | None:
    """Asks Linux about the one socket. Reading the whole of /proc/net/tcp would add milliseconds to every call."""
    source, target = ip_address(caller[0]), ip_address(server[0])
    request = _REQUEST.pack(socket.AF_INET if source.version == 4 else socket.AF_INET6, socket.IPPROTO_TCP, -1)
    request += _SOCKET_ID.pack(caller[1], server[1], source.packed, target.packed, 0, -1)
    with socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _NETLINK_SOCK_DIAG) as kernel:
        kernel.send(_HEADER.pack(_HEADER.size + len(request), _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST, 0, 0) + request)
        reply = kernel.recv(4096)
    if _HEADER.unpack_from(reply)[1] != _SOCK_DIAG_BY_FAMILY:
        raise OSError("The kernel does not describe that socket.")
    state, user = _STATE_AND_USER.unpack_from(reply, _HEADER.size)
    # A socket that its user has closed is reported as root's.
    return user if state == _TCP_ESTABLISHED else None


def user_from_processes(caller: Endpoint, server: Endpoint) -> int | None:
    """Slow, but portable. Other users' processes are closed to us, and so never match."""
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            for held in process.net_connections("tcp"):
                ends = [(_IPV4_AS_IPV6.sub("", end.ip), end.port) for end in (held.laddr, held.raddr) if end]
                if ends == [caller, server]:
                    return process.uids().effective
    return None


def is_owner(peer: str, server: Endpoint) -> bool:
    """`peer` is as gRPC gives it, such as `ipv4:127.0.0.1:40312`. Root could read the state folder anyway."""
    host, _, port = unquote(peer).partition(":")[2].rpartition(":")
    caller = host.strip("[]"), int(port)
    try:
        user = user_from_kernel(caller, server)
    except (AttributeError, OSError):
        user = user_from_processes(caller, server)
    return user in (os.geteuid(), 0)
