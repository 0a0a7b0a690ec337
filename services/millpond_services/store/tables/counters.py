"""Named counts, kept up to date so that nothing has to be counted when it is asked for."""

from collections import defaultdict

from millpond_services.store.database import Buffer, Table, Txn
from millpond_services.store.part import Part

COUNTERS = Table("counters", int)

type Name = tuple[str, ...]


def _key(name: Name) -> bytes:
    return "\0".join(name).encode()


class Counters(Buffer):
    def __init__(self, txn: Txn) -> None:
        super().__init__(txn)
        self.added: dict[Name, int] = defaultdict(int)
        self._stored: dict[Name, int] = {}

    def value(self, name: Name) -> int:
        if name not in self._stored:
            self._stored[name] = COUNTERS.get(self.txn, _key(name)) or 0
        return self._stored[name] + self.added[name]

    def flush(self) -> None:
        for name in [name for name, added in self.added.items() if added]:
            if value := self.value(name):
                COUNTERS.put(self.txn, _key(name), value)
            else:
                COUNTERS.delete(self.txn, _key(name))


def count(txn: Txn, *name: str) -> int:
    return txn.buffer(Counters).value(name)


def add(txn: Txn, amount: int, *name: str) -> None:
    txn.buffer(Counters).added[name] += amount


def take_next(txn: Txn, *name: str) -> int:
    """1, then 2, and so on."""
    counters = txn.buffer(Counters)
    counters.added[name] += 1
    return counters.value(name)


def counts_under(txn: Txn, first: str) -> dict[Name, int]:
    """As of the last commit: the counts whose name starts with `first`, by the rest of their name."""
    return {tuple(key.decode().split("\0")[1:]): value for key, value in COUNTERS.scan(txn, _key((first, "")))}


PART = Part([COUNTERS])
