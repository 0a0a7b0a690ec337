"""The records of each thread of captured mail, against which the router checks what a reply quotes."""

from collections import deque

from msgspec import Struct

from millpond import limits
from millpond.bus.commit import Question
from millpond_services.capture.processors.quotes import QUOTED
from millpond_services.store.database import Table, Txn
from millpond_services.store.part import Part
from millpond_services.store.tables import captures, columns, fences, lanes, records
from millpond_services.store.tables.fences import Fence
from millpond_services.store.tables.records import Record

MEMBERS = Table("mail_threads", bytes)
"""By lane, thread number and document. A row may outlast its record."""

_LATEST_RECORDS = 1000
_CHARS = limits.MIB // 2
"""Of one thread; an answer ends once it has as many."""


class Said(Struct, frozen=True, array_like=True):
    sr_id: str
    source_id: str
    message_id: str | None
    version: int
    quoted: bool
    content: str
    fence: Fence | None
    """Its capture's, if it is a quote that may be cut. Not while a router is still to write that capture's records."""


class ThreadTexts(Question[list[list[Said]]], frozen=True):
    """For the first of these threads, as many as make a modest answer."""

    threads: list[tuple[str, str, bool]]
    """A lane, a thread, and whether to give more than its quotes."""


def message_id(properties: list[str] | None) -> str | None:
    return next((text for text in properties or () if text.startswith("message_id:")), None)


def enter(txn: Txn, place: bytes, record: Record) -> None:
    if record.source_type == "email" and record.source_id and record.thread is not None:
        MEMBERS.put(txn, _prefix(txn, lanes.split_place(place)[0], record.thread) + place[4:], b"")


def _prefix(txn: Txn, lane: int, thread: str) -> bytes:
    return lanes.lane_prefix(lane) + (columns.thread_number(txn, lane, thread) or 0).to_bytes(4)


def _said_in(txn: Txn, name: str, thread: str, whole: bool) -> list[Said]:
    if (lane := lanes.find_lane(txn, name)) is None:
        return []
    latest = deque(MEMBERS.scan(txn, _prefix(txn, lane.number, thread)), _LATEST_RECORDS)
    places = [key[:4] + key[8:] for key, _ in reversed(latest)]
    found = [(place, record) for place in places if (record := records.RECORDS.get(txn, place))]
    # Quotes and each mail's first record go before its attachments.
    found.sort(key=lambda each: not (QUOTED in each[1].properties or (each[1].key or "").endswith("/0")))
    said, room = [], _CHARS
    for place, record in found:
        quoted = QUOTED in record.properties
        if room > 0 and (whole or quoted) and record.thread == thread and not record.deleted:
            content = records.content_of(txn, place, record)
            mail = record.source_id or "", message_id(record.properties)
            fence = _settled_fence(txn, mail[0]) if quoted else None
            said.append(Said(record.sr_id, *mail, record.version, quoted, content, fence))
            room -= len(content)
    return said


def _settled_fence(txn: Txn, source_id: str) -> Fence | None:
    row = captures.find(txn, source_id)
    return None if row and row.state == "pending" else fences.current(txn, source_id)


def thread_texts(txn: Txn, question: ThreadTexts) -> list[list[Said]]:
    answer, room = [], _CHARS
    for thread in question.threads:
        answer.append(said := _said_in(txn, *thread))
        if (room := room - sum(len(each.content) for each in said)) < 0:
            break
    return answer


PART = Part([MEMBERS], questions={ThreadTexts: thread_texts})
