"""Where an engine keeps its data, and how a client on the same machine finds its token."""

import ipaddress
import os
import secrets
from pathlib import Path
from urllib.parse import urlsplit

NATS_PORT = 4222
HTTP_PORT = 8765
KEY_PREFIX = "mpk_"
"""Tells a limited key from the owner's token."""


def _home(variable: str, fallback: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / fallback) / "millpond"


def default_data_folder() -> Path:
    return Path(os.environ.get("MILLPOND_DATA") or _home("XDG_DATA_HOME", ".local/share"))


def _pointer(port: int) -> Path:
    return _home("XDG_STATE_HOME", ".local/state") / f"port-{port}"


def write_private(path: Path, text: str) -> None:
    """Whole or not at all, and readable by its owner alone."""
    draft = path.with_name(f".{path.name}.draft")
    with open(draft, "w", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


def _token_in(data: Path) -> str | None:
    try:
        return (data / "token").read_text().strip() or None
    except OSError:
        return None


def engine_token(data: Path) -> str:
    """`MILLPOND_TOKEN`, or the one in the data folder, which is made on first use."""
    token = os.environ.get("MILLPOND_TOKEN") or _token_in(data)
    if token is None:
        write_private(data / "token", token := "mp" + secrets.token_hex(24))
    return token


def announce(data: Path, ports: list[int]) -> None:
    """Notes which data folder serves these ports, for the same user's clients."""
    for port in ports:
        _pointer(port).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_private(_pointer(port), str(data))


def is_loopback(host: str | None) -> bool:
    try:
        return ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return host == "localhost"


def client_token(url: str) -> str | None:
    """A token found on disk is only ever sent to this machine."""
    if token := os.environ.get("MILLPOND_TOKEN"):
        return token
    address = urlsplit(url.split(",")[0])
    if not is_loopback(address.hostname) or address.username:
        return None
    pointer = _pointer(address.port or NATS_PORT)
    return _token_in(Path(pointer.read_text(encoding="utf-8")) if pointer.exists() else default_data_folder())


def default_url(token: str | None = None) -> str:
    """The broker's, unless the secret is a limited key, which only the HTTP API takes."""
    if (token or os.environ.get("MILLPOND_TOKEN", "")).startswith(KEY_PREFIX):
        elsewhere = os.environ.get("MILLPOND_URL") or os.environ.get("MILLPOND_NATS_URL")
        return elsewhere or f"http://127.0.0.1:{HTTP_PORT}"
    return os.environ.get("MILLPOND_NATS_URL") or os.environ.get("MILLPOND_URL") or f"nats://127.0.0.1:{NATS_PORT}"
