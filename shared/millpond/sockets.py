"""Listening sockets."""

import socket

from millpond.errors import SetupError

SOCKETS_VARIABLE = "MILLPOND_SOCKETS"
"""JSON from a listener's name to an inherited descriptor. Connections wait on it while their process restarts."""


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=1024
        )
    except (OSError, OverflowError) as error:
        raise SetupError(f"cannot listen on {host}:{port} ({error}); choose another port") from None
