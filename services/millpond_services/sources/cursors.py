"""A source's one state file."""

import contextlib
import fcntl
from collections.abc import Iterator
from hashlib import blake2b
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from millpond import discovery
from millpond.errors import MillpondError

CURSOR_FORMAT = 1


def hidden(*parts: object) -> str:
    """Stands for a path or an address in a cursor, which erasure does not reach."""
    return blake2b(ascii(parts).encode(), digest_size=12).hexdigest()


class _State(Struct):
    format: int
    place: str
    cursor: dict[str, Any]


class CursorFile:
    def __init__(self, path: Path, place: str) -> None:
        self._path = path
        self._place = place
        self._saved = ""

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        """Two copies of one source would each miss what the other has seen."""
        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self._path.with_suffix(".lock").open("a") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise MillpondError("conflict", "this source is already running, as under `millpond serve`") from None
            yield

    def load(self) -> dict[str, Any]:
        remedy = "remove it to read the source from its start"
        try:
            self._saved = self._path.read_text("utf-8")
            state = msgspec.json.decode(self._saved, type=_State)
        except FileNotFoundError:
            self._saved = ""
            return {}
        except msgspec.DecodeError, UnicodeError:
            raise MillpondError("invalid", f"{self._path} is damaged; {remedy}") from None
        if state.format != CURSOR_FORMAT:
            raise MillpondError("invalid", f"{self._path} has format {state.format}; upgrade Millpond, or {remedy}")
        return state.cursor if state.place == self._place else {}

    def save(self, cursor: dict[str, Any]) -> None:
        """Writes nothing if nothing has changed."""
        text = msgspec.json.encode(_State(CURSOR_FORMAT, self._place, cursor), order="sorted").decode()
        if text != self._saved:
            discovery.write_private(self._path, text)
            self._saved = text
