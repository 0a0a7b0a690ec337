"""`e_peer`: changes as they travel between engines and in exports, and the links to other engines."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct

from millpond import limits
from millpond.wire.common import InLanes, Lane, Name, Request, SrId, SrIds, Time

COPIES_AT_ONCE = 2000
BYTES_AT_ONCE = limits.MIB

EventType = Literal["sr_ingested", "sr_updated", "sr_deleted", "sr_undeleted", "sr_superseded", "sr_erased"]
Instant = Annotated[datetime, Meta(tz=True)]
Text = Annotated[str, Meta(min_length=1, max_length=16_384)]
Mark = Annotated[str, Meta(pattern=r"^[0-9]{1,18}\.[0-9]{1,18}$", description="A place in an engine's changes")]
Via = Annotated[str, Meta(max_length=32, description="Names the link, so that nothing is sent back where it came from")]
Lanes = Annotated[list[Lane], Meta(max_length=1000)]
PeerName = Annotated[str, Meta(pattern=r"^\w[\w.-]*$", max_length=64)]


class Copy(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    """One change to a record, with all that another engine needs to make it too. It holds no tags and no vectors."""

    event_type: EventType
    sr_id: SrId
    lane: Lane
    at: Instant
    version: Annotated[int, Meta(ge=0, lt=2**32)] | None = None
    ingested_at: Instant | None = None
    key: Text | None = None
    content: str | None = None
    properties: Annotated[list[Text], Meta(max_length=2 * limits.PROPERTIES)] = []
    """Connections come on top of a record's own."""
    occurred_at: Time | None = None
    thread: Text | None = None
    source_type: Text = "conversational"
    supersedes: SrIds = []
    uri: Text | None = None
    source_id: Name | None = None
    note: Name | None = None
    superseded_by: SrId | None = None


class AskCopies(InLanes, frozen=True, kw_only=True):
    cursor: Mark | None = None
    via: Via = ""
    page_size: Annotated[int, Meta(ge=1, le=COPIES_AT_ONCE)] = COPIES_AT_ONCE


class Copies(Struct, frozen=True):
    copies: Annotated[list[object], Meta(description="In the order in which this engine made the changes")]
    cursor: str | None
    """Where to go on from, now or later."""
    more: bool


class ApplyCopies(InLanes, frozen=True, kw_only=True):
    copies: Annotated[list[Copy], Meta(max_length=COPIES_AT_ONCE)] = []
    receipt: Annotated[Mark, Meta(description="From the last call; refused if the engine has lost that")] | None = None
    via: Via = ""


class Applied(Struct, frozen=True):
    applied: int
    known: int
    """Held already, or outdated by a later change."""
    erased: int
    """Left out, because their record was erased here."""
    receipt: str | None


class AskNews(Struct, frozen=True, forbid_unknown_fields=True):
    """Whether an engine has changes to `lanes` after `cursor`, or has lost those that `cursor` or `receipt` names."""

    lanes: Lanes = []
    cursor: Mark | None = None
    receipt: Mark | None = None


class AddPeer(Request, frozen=True, kw_only=True):
    name: PeerName
    url: Annotated[Name, Meta(description="The other engine's HTTP address")]
    key: Annotated[str, Meta(pattern=r"\A[!-~]+\Z", max_length=1024, description="A key that the other engine made")]
    lanes: Annotated[Lanes, Meta(description="Lanes to take and to share")] = []
    take: Annotated[Lanes, Meta(description="Lanes only to take")] = []
    share: Annotated[Lanes, Meta(description="Lanes only to share")] = []
    interval: Annotated[float, Meta(ge=0, le=86_400, description="Seconds between rounds; 0 for only on `sync`")] = 2
    allow_http: Annotated[bool, Meta(description="Send the key and records to another machine unencrypted")] = False


class RemovePeer(Request, frozen=True, kw_only=True):
    name: PeerName


class SyncPeers(Request, frozen=True, kw_only=True):
    name: Annotated[PeerName, Meta(description="Without it, every peer")] | None = None


class Peer(Struct, frozen=True, kw_only=True):
    name: str
    url: str
    take: list[str]
    share: list[str]
    interval: float
    state: Literal["waiting", "catching_up", "in_sync", "failing"]
    received: int
    """Changes that were new here."""
    sent: int
    """Changes that were new there."""
    synced_at: str | None
    error: str | None


class Peers(Struct, frozen=True):
    peers: list[Peer]
