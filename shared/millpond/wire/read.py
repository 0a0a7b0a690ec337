"""`e_read`."""

from typing import Annotated

from msgspec import Meta, Struct

from millpond import limits
from millpond.wire.common import Entry, InLanes, Name, Time


class Read(InLanes, frozen=True, kw_only=True):
    sr_ids: Annotated[list[Name], Meta(max_length=limits.RECORDS_PER_REQUEST)] | None = None
    keys: Annotated[list[Name], Meta(max_length=limits.RECORDS_PER_REQUEST)] | None = None
    as_of: Annotated[Time, Meta(description="Read the records as they stood at this time")] | None = None


class Records(Struct, frozen=True):
    srs: list[Entry]
    not_found: list[str]
