"""`e_key`, and the headers that say on whose behalf a call is made."""

import json
from typing import Annotated, Literal

from msgspec import Meta, Struct

from millpond.wire.common import InLanes, Lane, Name, Paged, Request, RequestId

Access = Literal["read", "write", "admin"]

KEY_HEADER = "Millpond-Key"
"""On a NATS request: the SHA-256 of the caller's key, in hex. Without it the caller is the owner."""
LIMIT_HEADER = "Millpond-Limit"
"""On a NATS or HTTP request: a `Limit` as JSON."""


class Limit(Struct, frozen=True, forbid_unknown_fields=True):
    """What a caller holds itself to. It can only narrow what its secret allows."""

    access: Access = "admin"
    lanes: Annotated[list[Lane], Meta(min_length=1)] | None = None

    def header(self) -> dict[str, str]:
        # A header is ASCII, which msgspec's JSON is not.
        return {LIMIT_HEADER: json.dumps({"access": self.access, "lanes": self.lanes})}


class CreateKey(InLanes, frozen=True, kw_only=True):
    """Without `lane` or `lanes`, the key reaches every lane."""

    access: Annotated[Access, Meta(description="Each level includes those before it")] = "read"
    name: Annotated[Name, Meta(description="What the key is for")] | None = None
    request_id: RequestId | None = None


class ListKeys(Paged, frozen=True, kw_only=True):
    include_revoked: bool = False


class RevokeKey(Request, frozen=True, kw_only=True):
    key_id: Annotated[Name, Meta(description="The id that `create` and `list` show")] | None = None
    key: Annotated[Name, Meta(description="The key itself, in place of `key_id`")] | None = None
    id: Annotated[Name, Meta(description="Another name for `key_id`")] | None = None
    request_id: RequestId | None = None


class KeyInfo(Struct, frozen=True, kw_only=True):
    key_id: str
    name: str | None
    access: Access
    lanes: list[str] | None
    created_at: str
    revoked_at: str | None


class NewKey(KeyInfo, frozen=True, kw_only=True):
    key: Annotated[str, Meta(description="The secret. It is shown this once")]


class Keys(Struct, frozen=True, omit_defaults=True):
    keys: list[KeyInfo]
    next_cursor: str | None = None


class Caller(Struct, frozen=True, kw_only=True):
    access: Access
    lanes: Annotated[list[str] | None, Meta(description="Null means every lane")]
    require_lane: bool
    timezone: str
    version: str
