"""Serving the page on loopback until the person stops it."""

import errno
import secrets
import socket
import sys
from collections.abc import Callable
from contextlib import suppress

import uvicorn
from starlette.types import ASGIApp

from fewtag.core.errors import InputError
from fewtag.review.live.session import Session
from fewtag.review.web.app import make_app

HOST = "127.0.0.1"
USUAL_PORTS = range(8765, 8775)
"""Tried in turn. A browser keeps unsent answers by port, so a restart should find the same."""
_SWITCH_SECONDS = 0.0005


def listen(port: int | None) -> socket.socket:
    """Take the port or, given none, a free one."""
    if port is None:
        for usual in USUAL_PORTS:
            with suppress(OSError):
                return socket.create_server((HOST, usual))
    try:
        return socket.create_server((HOST, port or 0))
    except OSError as error:
        reason = "is in use" if error.errno == errno.EADDRINUSE else "is not open to this user"
        raise InputError(f"port {port} {reason}: choose another, or leave out --port") from error


def serve(session: Session, listener: socket.socket, announce: Callable[[str], None]) -> None:
    """Give `announce` the page's address, then answer requests until interrupted."""
    # A request gives up the interpreter at each query, and should not wait long to get it back.
    sys.setswitchinterval(_SWITCH_SECONDS)
    # Connections inherit this. Without it, each small reply waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    token = secrets.token_urlsafe(24)
    server = server_for(make_app(session, token))
    with suppress(KeyboardInterrupt):
        announce(f"http://{HOST}:{listener.getsockname()[1]}/?token={token}")
        server.run([listener])


def server_for(app: ASGIApp) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        lifespan="off",
        ws="none",
        log_level="error",
        access_log=False,
        proxy_headers=False,
        # A connection made while it stops is never closed, and an open page would keep it alive.
        timeout_graceful_shutdown=2,
    )
    return uvicorn.Server(config)
