"""What carries an operation's bytes to an engine and back. Only the library that is used gets imported."""

from typing import Protocol

from millpond.errors import TryAgain, invalid


class Transport(Protocol):
    async def open(self) -> None:
        """Optional: `send` connects by itself."""

    async def send(self, operation: str, body: bytes, timeout: float) -> bytes:
        """Raises `TryAgain` if no answer came, in which case the call may still have been carried out."""

    async def close(self) -> None: ...


def transport_for(url: str, token: str | None, prefix: str, headers: dict[str, str]) -> Transport:
    scheme = url.partition("://")[0].lower()
    if scheme in ("http", "https"):
        from millpond.client.over_http import HttpTransport

        return HttpTransport(url, token, headers)
    if scheme in ("nats", "tls", "ws", "wss"):
        from millpond.client.over_nats import NatsTransport

        return NatsTransport(url, token, prefix, headers)
    raise invalid(f"the engine's address {shown(url)} must start with nats://, http:// or https://")


def shown(url: str) -> str:
    """Without a password."""
    return url.rpartition("@")[2]


def unreachable(url: str) -> TryAgain:
    return TryAgain(f"no engine answers at {shown(url)}; start one with `millpond serve`")


def unanswered(url: str, timeout: float) -> TryAgain:
    return TryAgain(f"the engine at {shown(url)} gave no answer in {timeout:g} s; the call may still be carried out")
