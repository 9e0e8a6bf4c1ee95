"""A viser server that other web pages cannot talk to."""

import socket
from collections.abc import Callable
from functools import partial
from http import HTTPStatus
from typing import Any
from unittest.mock import patch
from urllib.parse import urlsplit

import viser
from websockets.asyncio import server as sockets
from websockets.http11 import Request

from climbcap.errors import InputError

_LOOPBACK = ("127.0.0.1", "localhost", "::1")


def start_server(host: str, port: int) -> viser.ViserServer:
    """On the first free port from `port` on.

    A browser lets any site open a socket to this machine, and viser has no setting to refuse one.
    """
    _check_address(host, port)
    with patch.object(sockets, "serve", partial(_guarded, sockets.serve, host in _LOOPBACK)):
        return viser.ViserServer(host, port, label="climbcap", verbose=False)


def _check_address(host: str, port: int) -> None:
    """viser waits for ever on an address that it cannot bind."""
    if not 0 <= port < 65536:
        raise InputError(f"the port must lie between 0 and 65535, not {port}")
    try:
        socket.create_server((host, 0), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        raise InputError(f"cannot listen on {host}: {error.strerror}") from error


def _guarded(
    serve: Callable[..., Any], is_local: bool, *args: Any, process_request: Any, **options: Any
) -> Any:
    def check(connection: sockets.ServerConnection, request: Request) -> Any:
        asked, origin = request.headers.get("Host", ""), request.headers.get("Origin")
        is_foreign = origin is not None and urlsplit(origin).netloc != asked
        if is_foreign or (is_local and urlsplit(f"//{asked}").hostname not in _LOOPBACK):
            return connection.respond(HTTPStatus.FORBIDDEN, "Only the viewer's own page may connect.\n")
        return process_request(connection, request)

    return serve(*args, process_request=check, **options)
