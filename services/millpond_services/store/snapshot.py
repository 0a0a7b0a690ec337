"""A snapshot's header, and reading the blocks that `blocks.py` writes."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Iterator
from compression import zstd
from hashlib import sha256

import msgspec
from msgspec import Struct

from millpond.errors import SetupError
from millpond_services.store.blocks import MAGIC, End, Rows
from millpond_services.store.database import STORE_FORMAT, Database, Txn
from millpond_services.store.tables import lanes
from millpond_services.store.tables.changes import last_change
from millpond_services.store.tables.position import REBASED, Position, position

SNAPSHOT_FORMAT = 1
_LARGEST_BLOCK = 512 * 1024 * 1024


class Header(Struct, frozen=True, tag=True):
    format: int
    store_format: int
    position: Position
    last_break: int
    """When a loss of log entries was last announced, or 0. Sequences compare only where this is equal."""
    changes: int
    records: int

    @property
    def rank(self) -> tuple[int, int]:
        return self.last_break, self.position.seq


class _Unread(Struct, frozen=True, tag="Rows"):
    """Rows that are passed over. Decoding them in a thread would keep the interpreter from the store's calls."""


class Damaged(Exception):
    """Its text says how, as the end of a sentence about the file."""


_read_block = msgspec.msgpack.Decoder(Header | Rows | End).decode
_skim_block = msgspec.msgpack.Decoder(Header | _Unread | End).decode


def header_of(txn: Txn) -> Header:
    last_break = position(txn, REBASED).time
    return Header(SNAPSHOT_FORMAT, STORE_FORMAT, position(txn), last_break, last_change(txn), lanes.live_records(txn))


def add_rows(database: Database, rows: Rows) -> None:
    if rows.table not in database.handles:
        raise SetupError(f"a snapshot holds the table {rows.table!r}, which this release does not know; upgrade it")
    with database.write() as txn:
        txn.raw.cursor(txn.handles[rows.table]).putmulti(rows.rows, append=True)


class Reader:
    """Takes a snapshot's bytes in pieces of any size. Until `finish` returns, they may yet prove to be `Damaged`."""

    def __init__(self, *, with_rows: bool = True) -> None:
        self._read = _read_block if with_rows else _skim_block
        self._unread = bytearray()
        self._digest = sha256()
        self._started = self._ended = False
        self._header: Header | None = None

    def blocks(self, piece: bytes) -> Iterator[Rows]:
        unread = self._unread
        unread += piece
        if not self._started:
            if not MAGIC.startswith(unread[: len(MAGIC)]):
                raise Damaged("is not a Millpond snapshot or backup")
            if len(unread) < len(MAGIC):
                return
            self._digest.update(MAGIC)
            self._started = True
            del unread[: len(MAGIC)]
        while len(unread) >= 4:
            end = 4 + int.from_bytes(unread[:4])
            if self._ended or end > _LARGEST_BLOCK:
                raise Damaged("is damaged: it holds bytes that are no block")
            if len(unread) < end:
                return
            framed = bytes(unread[:end])
            del unread[:end]
            if rows := self._take(framed):
                yield rows

    def _take(self, framed: bytes) -> Rows | None:
        try:
            block = self._read(zstd.decompress(framed[4:]))
        except zstd.ZstdError, msgspec.DecodeError, UnicodeError:
            raise Damaged("is damaged: a block fails its checksum") from None
        if isinstance(block, Header):
            if (block.format, block.store_format) != (SNAPSHOT_FORMAT, STORE_FORMAT):
                raise SetupError(f"a snapshot has format {block.format}.{block.store_format}; upgrade this release")
            self._header = block
        elif isinstance(block, End):
            if block.sha256 != self._digest.hexdigest():
                raise Damaged("is damaged: it fails its checksum")
            self._ended = True
        self._digest.update(framed)
        return block if isinstance(block, Rows) else None

    def finish(self) -> Header:
        if not self._ended or self._unread or self._header is None:
            raise Damaged("is damaged: it does not end where it should")
        return self._header


async def in_thread(pieces: Iterable[bytes]) -> AsyncIterator[bytes]:
    remaining = iter(pieces)
    while piece := await asyncio.to_thread(next, remaining, b""):
        yield piece


def check(pieces: Iterable[bytes]) -> Header:
    """Reads a whole snapshot, and raises `Damaged` unless it is as it was written."""
    reader = Reader(with_rows=False)
    for piece in pieces:
        for _ in reader.blocks(piece):
            pass
    return reader.finish()


async def load(pieces: AsyncIterator[bytes], into: Database) -> Header:
    """Fills an empty database, which is of no use if this raises `Damaged`."""
    reader = Reader()
    async for piece in pieces:
        for rows in reader.blocks(piece):
            add_rows(into, rows)
            await asyncio.sleep(0)
    return reader.finish()
