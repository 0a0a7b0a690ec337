"""Reads one file for the `folder` source, and remembers what it gave."""

import asyncio
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from msgspec import Struct

from millpond import limits
from millpond.errors import Refusal
from millpond.wire.capture import Accepted
from millpond_services.files.items import Capture, Failed, Item, Row
from millpond_services.files.names import without_base
from millpond_services.files.read import read_file
from millpond_services.sources.cursors import hidden
from millpond_services.sources.outbox import Outbox
from millpond_services.sources.summary import Result

_ROW_BYTES = 16_384
"""What a plain record counts for when a few items are read at a time."""


class Known(Struct, frozen=True, array_like=True):
    """A file in the cursor."""

    signature: str = ""
    folders: list[str] = []
    """The hashes of the folders that it lies in, at any depth."""
    gave: dict[str, str] = {}
    """The ids of its captures and plain records; each of the latter with the hash of its row."""


class Reading:
    def __init__(self, before: Known) -> None:
        self._before = before.gave
        self._gave: dict[str, str] = {}
        self._whole = True

    @property
    def gave(self) -> dict[str, str]:
        """Once the outbox is flushed. What could not be read this time is not known to be gone."""
        return self._gave if self._whole else self._before | self._gave

    async def send(self, path: Path, outbox: Outbox) -> None:
        """A row is not sent again while it stays in its file, which would undelete it."""
        sent = {row: sr_id for sr_id, row in self._before.items()}
        rewritten: set[str] = set()
        items, more = read_file(path), True
        while more:
            some, more = await asyncio.to_thread(_take_some, items)
            for item in some:
                self._whole &= not isinstance(item, Failed)
                row = ""
                if isinstance(item, Row):
                    # A file that anyone may drop into the folder does not choose its lane.
                    item.record.pop("lane", None)
                    key = without_base(str(item.record.get("key")))
                    row = hidden(item.record | {"key": key})
                    if row in sent and key not in rewritten:
                        self._gave[sent[row]] = row
                        continue
                    rewritten.add(key)
                await outbox.add(item, str(path), partial(self._hear, row))

    def _hear(self, row: str, result: Result) -> None:
        if isinstance(result, Refusal):
            self._whole = False
        elif isinstance(result, Accepted):
            self._gave[result.source_id] = row
        else:
            self._gave[result.sr_id] = row


def _take_some(items: Iterator[Item]) -> tuple[list[Item], bool]:
    """The next few, and whether there may be more."""
    some, size = [], 0
    for item in items:
        some.append(item)
        if (size := size + (len(item.payload) if isinstance(item, Capture) else _ROW_BYTES)) > limits.MIB:
            return some, True
    return some, False
