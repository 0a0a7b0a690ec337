"""A line of the archive: one change's event, with whatever is needed to make the change again."""

from hashlib import sha256

import msgspec
from msgspec import Raw, Struct

from millpond.wire.audit import Event
from millpond_services.writes import Stamp

NO_BODY = Raw(b"null")


class Line(Struct, frozen=True, gc=False):
    event: Event
    body: Raw = NO_BODY


class Version(Struct, frozen=True, omit_defaults=True, gc=False):
    """The body of `sr_ingested` and `sr_updated`."""

    content: str
    content_hash: str
    properties: list[str]
    source_type: str
    ingested_at: str
    stamp: Stamp
    key: str | None = None
    occurred_at: str | None = None
    thread: str | None = None
    supersedes: list[str] = []
    uri: str | None = None
    source_id: str | None = None
    note: str | None = None


class Standing(Struct, frozen=True, omit_defaults=True, gc=False):
    """The body of a record's other events."""

    stamp: Stamp
    superseded_by: str | None = None
    marks: list[bytes] = []
    """Of an erased record; see `store/tables/erased_rows.py`."""


VERSION_EVENTS = ("sr_ingested", "sr_updated")
LOST = "sr_lost"
"""Stands in for a change that was given up. Its id is the fingerprint that the next segment follows."""

read_line = msgspec.json.Decoder(Line).decode
read_version = msgspec.json.Decoder(Version | None).decode
read_standing = msgspec.json.Decoder(Standing | None).decode


def subject_of(event: Event) -> str:
    return event.sr_id or event.source_id or event.entity_id or ""


def fingerprint(event: Event) -> str:
    """It leaves the body out, which erasure may remove."""
    if event.event_type == LOST:
        return subject_of(event).removeprefix("sr_")
    return sha256(f"{event.seq} {event.event_type} {event.at} {subject_of(event)}".encode()).hexdigest()[:32]
