"""A small fixed-size row for each record, which queries load as arrays to filter and rank a whole lane at once."""

import struct
from datetime import datetime
from functools import lru_cache

import numpy as np

from millpond import times
from millpond_services.store.database import Table, Txn
from millpond_services.store.part import Part
from millpond_services.store.tables import counters, lanes
from millpond_services.store.tables.records import Record
from millpond_services.writes import digest

NO_TIME = -(2**63)

ROW = np.dtype(
    [
        ("doc", "<u4"),
        ("length", "<u4"),
        ("asks", "?"),
        ("personal", "u1"),
        ("bare", "?"),
        ("thread", "<u4"),
        ("source", "<u8"),
        ("ingested", "<i8"),
        ("occurred", "<i8"),
        ("changed", "<i8"),
        ("live", "?"),
        ("current", "?"),
    ]
)
"""`length` counts terms; `asks` is set if the text ends in a question; `personal` is how much its writer speaks of
themselves, up to 255; `bare` means no properties; `thread` is 0 for none; `changed` is the latest time of any change
to it; `current` is live and not superseded."""
_ROW = struct.Struct("<II?B?IQqqq??")
_FIRST_PERSON = ("i", "my", "we", "our")

COLUMNS = Table("columns", bytes)
THREADS = Table("threads", int)


def _thread_key(lane: int, thread: str) -> bytes:
    return lanes.lane_prefix(lane) + digest(thread)


def thread_number(txn: Txn, lane: int, thread: str) -> int | None:
    return THREADS.get(txn, _thread_key(lane, thread))


@lru_cache(maxsize=256)
def source_code(source_type: str) -> int:
    return int.from_bytes(digest(source_type, size=8))


def write_row(
    txn: Txn, place: bytes, record: Record, changed: int = 0, text: tuple[str, dict[str, int]] | None = None
) -> None:
    """`changed` is the time of the change that this goes with. `text` is the content and its terms, if they are new."""
    lane, doc = lanes.split_place(place)
    if old := COLUMNS.get(txn, place):
        _, length, asks, personal, *_, changed_before, _, _ = _ROW.unpack(old)
        changed = max(changed, changed_before)
    if text:
        content, terms = text
        length = sum(terms.values())
        asks = content.rstrip().endswith(("?", "？", "؟"))
        personal = min(255, sum([terms.get(word, 0) for word in _FIRST_PERSON]) * 2550 // (length + 10))
    thread = 0
    if record.thread is not None:
        key = _thread_key(lane, record.thread)
        if not (thread := THREADS.get(txn, key) or 0):
            THREADS.put(txn, key, thread := counters.take_next(txn, "threads", str(lane)))
    occurred = times.micros(datetime.fromisoformat(record.occurred_at)) if record.occurred_at else NO_TIME
    live = not record.deleted
    current = live and record.successor is None
    row = _ROW.pack(
        doc,
        length,
        asks,
        personal,
        not record.properties,
        thread,
        source_code(record.source_type),
        record.ingested_at,
        occurred,
        changed,
        live,
        current,
    )
    COLUMNS.put(txn, place, row)
    lanes.touch(txn, COLUMNS.name, place)


PART = Part([COLUMNS, THREADS])
