"""LMDB, as typed tables and transactions."""

import contextlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import lmdb
import msgspec

from millpond.errors import SetupError
from millpond_services.archive.shelf import sync_folder

STORE_FORMAT = 1
DATA_FILE = "data.mdb"
MOST_TABLES = 128
# Sparse, so it costs nothing; growing a map would invalidate open readers.
_MAP_BYTES = 1 << 40


class _Writers(dict[str, Callable[..., bool]]):
    """A cursor's `put` for each table. It stays on its page, so it need not search the tree for a neighbouring key."""

    def __init__(self, raw: lmdb.Transaction[bytes], handles: dict[str, Any]) -> None:
        self._raw, self._handles = raw, handles

    def __missing__(self, name: str) -> Callable[..., bool]:
        return self.setdefault(name, self._raw.cursor(self._handles[name]).put)


class Txn:
    """A consistent view of the store, writable only while the log is being applied."""

    def __init__(self, database: Database, *, write: bool) -> None:
        self.raw = database.env.begin(write=write)
        self.handles = database.handles
        self.writers = _Writers(self.raw, self.handles)
        self.now = 0
        """The time of the log entry being applied: the only clock that a command may read."""
        self.touched: dict[tuple[str, int], set[int]] = defaultdict(set)
        """By (table, lane number), the documents whose in-memory copies this transaction outdates."""
        self._buffers: dict[type[Any], Any] = {}

    def buffer[B: Buffer](self, kind: type[B]) -> B:
        """This transaction's own instance of `kind`, flushed when it commits."""
        buffer: B | None = self._buffers.get(kind)
        if buffer is None:
            buffer = self._buffers[kind] = kind(self)
        return buffer

    def commit(self) -> None:
        for buffer in self._buffers.values():
            buffer.flush()
        self.raw.commit()

    def end(self) -> None:
        """Drops what is not committed. LMDB frees a reader's slot only with its object, so nothing may keep that."""
        self.raw.abort()
        self._buffers.clear()
        del self.raw, self.writers


class Buffer:
    """Gathers a transaction's many small changes to the same keys."""

    def __init__(self, txn: Txn) -> None:
        self.txn = txn

    def flush(self) -> None:
        raise NotImplementedError


class Table[T]:
    """Values of type `bytes` are stored as they are, all others as MessagePack."""

    def __init__(self, name: str, kind: type[T]) -> None:
        self.name = name
        self._encode: Callable[[Any], bytes] = bytes if kind is bytes else msgspec.msgpack.encode
        decode: Any = bytes if kind is bytes else msgspec.msgpack.Decoder(kind).decode
        self._decode: Callable[[bytes], T] = decode

    def get(self, txn: Txn, key: bytes) -> T | None:
        value = txn.raw.get(key, None, txn.handles[self.name])
        return None if value is None else self._decode(value)

    def require(self, txn: Txn, key: bytes) -> T:
        if (value := txn.raw.get(key, None, txn.handles[self.name])) is None:
            raise KeyError(self.name)
        return self._decode(value)

    def values(self, txn: Txn, keys: list[bytes]) -> list[bytes]:
        """Undecoded, of those keys that have a row. One call to LMDB, however many they are."""
        return [value for _, value in self.cursor(txn).getmulti(keys)]

    def put(self, txn: Txn, key: bytes, value: T) -> None:
        txn.writers[self.name](key, self._encode(value))

    def put_last(self, txn: Txn, key: bytes, value: T) -> None:
        """For large rows whose key is often the highest. LMDB then fills its pages, instead of leaving room."""
        if not txn.writers[self.name](key, row := self._encode(value), append=True):
            txn.writers[self.name](key, row)

    def delete(self, txn: Txn, key: bytes) -> bool:
        return txn.raw.delete(key, db=txn.handles[self.name])

    def cursor(self, txn: Txn) -> lmdb.Cursor[bytes]:
        return txn.raw.cursor(txn.handles[self.name])

    def scan(self, txn: Txn, prefix: bytes = b"", start: bytes = b"") -> Iterator[tuple[bytes, T]]:
        """In key order, the rows under `prefix` from the key `start` on."""
        cursor = self.cursor(txn)
        if cursor.set_range(max(prefix, start)):
            for key, value in cursor:
                if not key.startswith(prefix):
                    return
                yield key, self._decode(value)

    def last_key(self, txn: Txn) -> bytes:
        cursor = self.cursor(txn)
        return cursor.key() if cursor.last() else b""


LOCAL = Table("format", int)
"""What is true of this copy alone. Every other table is the same on all stores."""


class Database:
    """Without `sync`, commits wait for no disk: for a copy that is thrown away unless it is finished."""

    def __init__(self, folder: Path, tables: Iterable[Table[Any]], *, sync: bool = True) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder = folder
        self._names = [table.name for table in tables]
        self._open(sync=sync)

    def _open(self, *, sync: bool) -> None:
        folder = self.folder
        self.env = lmdb.open(
            str(folder), map_size=_MAP_BYTES, max_dbs=MOST_TABLES, mode=0o600, readahead=False, sync=sync
        )
        self.env.reader_check()
        self.handles = {LOCAL.name: self.env.open_db(LOCAL.name.encode())}
        with self.read() as txn:
            found = LOCAL.get(txn, b"store")
        if found not in (None, STORE_FORMAT):
            self.close()
            raise SetupError(f"{folder} has store format {found} and this release reads {STORE_FORMAT}; upgrade it")
        with self.write() as txn:
            self.handles |= {name: self.env.open_db(name.encode(), txn.raw) for name in self._names}
            LOCAL.put(txn, b"store", STORE_FORMAT)

    def adopt(self, other: Database) -> None:
        """Takes the other's file in place of its own, in one step that a crash cannot split. Ends open readers."""
        other.env.sync(True)
        other.close()
        self.close()
        try:
            (other.folder / DATA_FILE).replace(self.folder / DATA_FILE)
            sync_folder(self.folder)
        finally:
            self._open(sync=True)

    @contextlib.contextmanager
    def read(self) -> Iterator[Txn]:
        txn = Txn(self, write=False)
        try:
            yield txn
        finally:
            txn.end()

    @contextlib.contextmanager
    def write(self) -> Iterator[Txn]:
        """On leaving, everything is on disk, or nothing is."""
        txn = Txn(self, write=True)
        try:
            yield txn
            txn.commit()
        finally:
            txn.end()

    def close(self) -> None:
        self.env.close()
