"""Lanes, and the places of records in them.

A place is eight bytes, the lane's number and then the record's document number, which counts up from 0 in each lane.
Most tables are keyed by it, so one lane's rows lie together and its in-memory columns are plain arrays.
"""

from msgspec import Struct

from millpond_services.store.database import Table, Txn
from millpond_services.store.part import Part
from millpond_services.store.tables import counters
from millpond_services.writes import Stamp


class LaneRow(Struct, frozen=True, array_like=True, gc=False):
    number: int
    marked: Stamp | None = None
    """The last delete or undelete of the whole lane, which also covers earlier writes that arrive after it."""
    deleted: bool = False
    """Which of the two that was."""


LANES = Table("lanes", LaneRow)


def find_lane(txn: Txn, name: str) -> LaneRow | None:
    return LANES.get(txn, name.encode())


def open_lane(txn: Txn, name: str) -> LaneRow:
    if (lane := find_lane(txn, name)) is None:
        lane = LaneRow(counters.take_next(txn, "lanes"))
        LANES.put(txn, name.encode(), lane)
    return lane


def lane_prefix(lane: int) -> bytes:
    return lane.to_bytes(4)


def place_of(lane: int, doc: int) -> bytes:
    return (lane << 32 | doc).to_bytes(8)


def split_place(place: bytes) -> tuple[int, int]:
    return divmod(int.from_bytes(place), 1 << 32)


def new_place(txn: Txn, lane: int) -> bytes:
    return place_of(lane, counters.take_next(txn, "documents", str(lane)) - 1)


def touch(txn: Txn, table: str, place: bytes) -> None:
    lane, doc = split_place(place)
    txn.touched[table, lane].add(doc)


def count_live(txn: Txn, place: bytes, amount: int) -> None:
    counters.add(txn, amount, "records")
    counters.add(txn, amount, "records", str(split_place(place)[0]))


def live_records(txn: Txn, lane: int | None = None) -> int:
    return counters.count(txn, "records") if lane is None else counters.count(txn, "records", str(lane))


PART = Part([LANES])
