"""The edges between entities, kept under both ends. The hierarchy's edges are not among them."""

from collections.abc import Iterator

from millpond_services.graph.facts import FIELD, read_triple
from millpond_services.graph.ids import is_entity_id
from millpond_services.store.database import Table, Txn
from millpond_services.store.part import Part
from millpond_services.writes import digest

OUTGOING = Table("entity_edges_out", str)
INCOMING = Table("entity_edges_in", str)
"""From the near end, the far end and a digest that tells parallel edges apart, to the predicate."""

_LONGEST_NEAR_END = 200
_DIGEST_BYTES = 8


def _under(near: str) -> bytes:
    """Two of the longest ids do not fit in one key."""
    return f"{near if len(near) <= _LONGEST_NEAR_END else digest(near).hex()} ".encode()


def _targets(values: list[str]) -> set[str]:
    targets = set()
    for value in values:
        if value.count(".") >= 5 and is_entity_id(target := read_triple(value).object):
            targets.add(target)
    return targets


def index(txn: Txn, entity: str, slot: str, old: list[str], new: list[str]) -> None:
    """Follows a change to the values of one of the entity's slots."""
    if slot[0] == FIELD or (before := _targets(old)) == (after := _targets(new)):
        return
    predicate, _, subject = slot.partition("\0")
    subject, mark = subject or entity, b" " + digest(entity, slot, size=_DIGEST_BYTES)
    for target in before ^ after:
        for table, near, far in ((OUTGOING, subject, target), (INCOMING, target, subject)):
            key = _under(near) + far.encode() + mark
            if target in after:
                table.put(txn, key, predicate)
            else:
                table.delete(txn, key)


def edges_of(txn: Txn, table: Table[str], entity: str, start: str = "") -> Iterator[tuple[str, str]]:
    """The far end and the predicate of each edge, in the order of the far ends, from `start` on."""
    prefix = _under(entity)
    for key, predicate in table.scan(txn, prefix, prefix + start.encode()):
        yield key[len(prefix) : -_DIGEST_BYTES - 1].decode(), predicate


PART = Part([OUTGOING, INCOMING])
