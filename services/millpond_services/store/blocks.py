"""Writes a store's rows as a stream of checksummed blocks: the format of snapshots and backups.

Only live rows are copied, so nothing that was deleted comes along, as it would in a copy of LMDB's pages.

It runs as a process of its own, which `dumping.py` starts: python -m millpond_services.store.blocks FOLDER
"""

import os
import signal
import sys
from collections.abc import Iterator
from compression import zstd
from hashlib import sha256
from itertools import batched, chain
from pathlib import Path

import lmdb
import msgspec
from msgspec import Struct

from millpond_services.store.database import LOCAL, MOST_TABLES, Database, Txn

MAGIC = b"millpond snapshot\n"
_SLICE_BYTES = 512 * 1024
_SLICE_ROWS = 4096
_ROWS_AT_ONCE = 32
_NICENESS = 5
_PACKING: dict[int, int] = {zstd.CompressionParameter.compression_level: 1, zstd.CompressionParameter.checksum_flag: 1}


class Rows(Struct, frozen=True, tag=True):
    table: str
    rows: list[tuple[bytes, bytes]]


class End(Struct, frozen=True, tag=True):
    sha256: str
    """Of every byte before this block."""


def slices(txn: Txn) -> Iterator[Rows]:
    """Every shared row, in pieces small enough to handle between two calls that the store serves."""
    for name in sorted(txn.handles.keys() - {LOCAL.name}):
        cursor = txn.raw.cursor(txn.handles[name]).iternext()
        rows: list[tuple[bytes, bytes]] = []
        size = 0
        for some in batched(cursor, _ROWS_AT_ONCE, strict=False):
            rows += some
            size += sum(map(len, chain.from_iterable(some)))
            if size >= _SLICE_BYTES or len(rows) >= _SLICE_ROWS:
                yield Rows(name, rows)
                rows, size = [], 0
        if rows:
            yield Rows(name, rows)


def _framed(encoded: bytes) -> bytes:
    packed = zstd.compress(encoded, options=_PACKING)
    return len(packed).to_bytes(4) + packed


class _Borrowed(Database):
    """It takes no part in LMDB's locks, which an erasure hands on to another file. The store keeps its pages for it."""

    def _open(self, *, sync: bool) -> None:
        self.env = lmdb.open(str(self.folder), max_dbs=MOST_TABLES, readonly=True, lock=False)
        with self.env.begin() as txn:
            names = list(txn.cursor().iternext(values=False))
        self.handles = {name.decode(): self.env.open_db(name, create=False) for name in names}


def _write(folder: Path) -> None:
    """The first bytes say that it is ready for the header, and the next that it sees the store as the header does."""
    output, digest = sys.stdout.buffer, sha256()

    def put(piece: bytes) -> None:
        digest.update(piece)
        output.write(piece)
        output.flush()

    put(MAGIC)
    header = sys.stdin.buffer.read()
    with _Borrowed(folder, ()).read() as txn:
        put(_framed(header))
        os.nice(_NICENESS)
        for rows in slices(txn):
            put(_framed(msgspec.msgpack.encode(rows)))
    put(_framed(msgspec.msgpack.encode(End(digest.hexdigest()))))


if __name__ == "__main__":
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    _write(Path(sys.argv[1]))
