"""The file of peers: their addresses, keys and cursors. It is in no log, snapshot or archive."""

import secrets
from pathlib import Path

import msgspec
from msgspec import Struct, field

from millpond import discovery
from millpond.errors import SetupError

BOOK_FORMAT = 1


class Flow(Struct):
    """One direction of a link."""

    lanes: list[str]
    cursor: str | None = None
    """How far into the sender's changes it has come."""
    receipt: str | None = None
    """Where the receiver's changes ended once it had those."""
    moved: int = 0


def _new_via() -> str:
    return secrets.token_hex(6)


class Entry(Struct):
    name: str
    url: str
    key: str
    interval: float
    take: Flow
    share: Flow
    via: str = field(default_factory=_new_via)

    def start_over(self) -> None:
        """Under a new name for the link, so that an engine that lost changes gets even its own back."""
        self.via = _new_via()
        for flow in (self.take, self.share):
            flow.cursor = flow.receipt = None


class _File(Struct):
    format: int
    peers: list[Entry]


class Book:
    def __init__(self, folder: Path) -> None:
        self._path = folder / "peers.json"
        try:
            saved = msgspec.json.decode(self._path.read_bytes(), type=_File)
        except FileNotFoundError:
            saved = _File(BOOK_FORMAT, [])
        except msgspec.DecodeError as error:
            raise SetupError(f"{self._path} is damaged ({error}); remove it and add the peers again") from None
        if saved.format != BOOK_FORMAT:
            raise SetupError(f"{self._path} has format {saved.format} and this release reads {BOOK_FORMAT}; upgrade it")
        self.entries = {entry.name: entry for entry in saved.peers}

    def save(self) -> None:
        saved = _File(BOOK_FORMAT, list(self.entries.values()))
        discovery.write_private(self._path, msgspec.json.encode(saved).decode())
