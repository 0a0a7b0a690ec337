"""Which records supersede which. A record is replaced only while a live one stands somewhere after it."""

from collections import deque
from collections.abc import Iterable, Iterator

from millpond_services.store.database import Buffer, Table, Txn
from millpond_services.store.part import Part
from millpond_services.store.tables import columns, records
from millpond_services.store.tables.records import Record

LATER = Table("successors", bytes)
EARLIER = Table("predecessors", bytes)
"""In both, the key is a record's id and then the other's."""

type Found = tuple[bytes, Record]


class _Unsettled(Buffer):
    """Settling once for a transaction keeps the delete of a long chain linear."""

    def __init__(self, txn: Txn) -> None:
        super().__init__(txn)
        self.sr_ids: set[str] = set()

    def flush(self) -> None:
        txn = self.txn
        before = (other for sr_id in self.sr_ids for other in _linked(txn, EARLIER, sr_id))
        for place, record in _first_live(txn, EARLIER, [*self.sr_ids, *before]):
            if (successor := _successor(txn, record)) != record.successor:
                record.successor = successor
                records.RECORDS.put(txn, place, record)
                columns.write_row(txn, place, record)


def link(txn: Txn, earlier: str, later: str) -> None:
    """Of two records that supersede each other, the last to say so stands."""
    _unlink(txn, later, earlier)
    LATER.put(txn, f"{earlier}{later}".encode(), b"")
    EARLIER.put(txn, f"{later}{earlier}".encode(), b"")
    txn.buffer(_Unsettled).sr_ids.update((earlier, later))


def reconsider(txn: Txn, sr_id: str) -> None:
    """For a record that was hidden or shown, or is new: a peer may have named it as a successor before sending it."""
    if EARLIER.last_key(txn) and (_linked(txn, EARLIER, sr_id) or _linked(txn, LATER, sr_id)):
        txn.buffer(_Unsettled).sr_ids.add(sr_id)


def leave_out(txn: Txn, sr_id: str) -> None:
    """Closes the chain over an erased record, whose id may come back as a new one."""
    before, after = _linked(txn, EARLIER, sr_id), _linked(txn, LATER, sr_id)
    for later in after:
        _unlink(txn, sr_id, later)
    for earlier in before:
        _unlink(txn, earlier, sr_id)
        txn.buffer(_Unsettled).sr_ids.add(earlier)
        for later in after:
            link(txn, earlier, later)


def _unlink(txn: Txn, earlier: str, later: str) -> None:
    LATER.delete(txn, f"{earlier}{later}".encode())
    EARLIER.delete(txn, f"{later}{earlier}".encode())


def _linked(txn: Txn, table: Table[bytes], sr_id: str) -> list[str]:
    return [key.decode().removeprefix(sr_id) for key, _ in table.scan(txn, sr_id.encode())]


def _first_live(txn: Txn, table: Table[bytes], sr_ids: Iterable[str]) -> Iterator[Found]:
    """The live ones of these records and, past each that is not, the nearest live ones along `table`."""
    queue, seen = deque(sr_ids), set()
    while queue:
        if (sr_id := queue.popleft()) in seen:
            continue
        seen.add(sr_id)
        if (found := records.lookup(txn, sr_id)) and not found[1].deleted:
            yield found
        else:
            queue.extend(_linked(txn, table, sr_id))


def _successor(txn: Txn, record: Record) -> str | None:
    if record.superseded_by is None:
        return None
    named = sorted(_linked(txn, LATER, record.sr_id), key=lambda sr_id: sr_id != record.superseded_by)
    others = (other for _, other in _first_live(txn, LATER, named))
    return next((other.sr_id for other in others if other.lane == record.lane and other.sr_id != record.sr_id), None)


PART = Part([LATER, EARLIER])
