"""From a request's secret and headers to what its caller may do."""

import hashlib
import secrets
from collections.abc import Mapping

from millpond.discovery import KEY_PREFIX
from millpond.errors import MillpondError, invalid
from millpond.wire.common import decode
from millpond.wire.keys import KEY_HEADER, LIMIT_HEADER, Limit
from millpond_services.api.call import OWNER, Grant
from millpond_services.api.engine import Engine
from millpond_services.store.tables.keys import Key, ValidKey, valid_key


def new_secret() -> str:
    return KEY_PREFIX + secrets.token_hex(24)


def hash_of(secret: str) -> str:
    """A secret is 192 random bits, so a fast hash is enough."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def read_limit(headers: Mapping[str, str]) -> Limit | None:
    try:
        return decode(headers[LIMIT_HEADER].encode(errors="replace"), Limit) if LIMIT_HEADER in headers else None
    except MillpondError as error:
        raise invalid(f"the {LIMIT_HEADER} header: {error}") from None


def grant_for(key: Key | None, headers: Mapping[str, str]) -> Grant:
    """What the key allows, or the owner's token without one, less what the caller gives up in its `Limit`."""
    grant = OWNER if key is None else Grant(key.access, None if key.lanes is None else frozenset(key.lanes))
    return grant.within(limit) if (limit := read_limit(headers)) else grant


async def resolve(engine: Engine, headers: Mapping[str, str]) -> Grant:
    """A key is looked up on every call, in a store that has caught up, so a revocation holds from its reply on."""
    if KEY_HEADER not in headers:
        return grant_for(None, headers)
    await engine.freshness.catch_up()
    with engine.read() as txn:
        return grant_for(valid_key(txn, ValidKey(headers[KEY_HEADER])), headers)
