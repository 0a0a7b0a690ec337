"""`e_key`, and `e_system`'s `whoami`."""

import secrets
from functools import partial
from importlib.metadata import version
from itertools import islice

from msgspec.structs import asdict

from millpond import times
from millpond.discovery import KEY_PREFIX
from millpond.errors import invalid
from millpond.wire.common import Request
from millpond.wire.keys import Caller, CreateKey, KeyInfo, Keys, ListKeys, NewKey, RevokeKey
from millpond_services.api.access import hash_of, new_secret
from millpond_services.api.action import Action, Operation
from millpond_services.api.call import Call
from millpond_services.query.cursors import read_cursor, write_cursor
from millpond_services.store.tables.keys import KEYS, AddKey, EndKey, Key
from millpond_services.writes import digest

_VERSION = version("millpond")


def _info(key: Key) -> KeyInfo:
    return KeyInfo(
        key_id=key.key_id,
        name=key.name,
        access=key.access,
        lanes=key.lanes,
        created_at=times.iso(key.created_at),
        revoked_at=None if key.revoked_at is None else times.iso(key.revoked_at),
    )


async def create(call: Call, request: CreateKey) -> NewKey:
    secret = new_secret()
    key_id = "key_" + digest(request.request_id or secrets.token_hex(16), size=8).hex()
    command = AddKey(hash_of(secret), Key(key_id, request.name, request.access, call.named))
    return NewKey(key=secret, **asdict(_info(await call.node.stores.commit_one(command, Key))))


async def list_keys(call: Call, request: ListKeys) -> Keys:
    with call.read() as txn:
        every = sorted(((key.created_at, key.key_id), key) for _, key in KEYS.scan(txn))
    start = read_cursor(request, tuple[int, str]) or (0, "")
    wanted = (
        (order, key)
        for order, key in every
        if order >= start
        and (request.include_revoked or key.revoked_at is None)
        and (key.lanes is None or any(map(call.reaches, key.lanes)))
    )
    found = list(islice(wanted, request.page_size + 1))
    cursor = write_cursor(request, found[-1][0]) if len(found) > request.page_size else None
    return Keys([_info(key) for _, key in found[: request.page_size]], cursor)


async def revoke(call: Call, request: RevokeKey) -> KeyInfo:
    given = {request.key_id, request.key, request.id} - {None}
    if len(given) != 1 or (key_id := given.pop()) is None:
        raise invalid("name one key, by `key_id` or by `key`")
    if key_id.startswith(KEY_PREFIX):
        with call.read() as txn:
            key = KEYS.get(txn, hash_of(key_id).encode())
        key_id = key.key_id if key else KEY_PREFIX
    return _info(await call.node.stores.commit_one(EndKey(key_id), Key))


async def whoami(call: Call, _request: Request) -> Caller:
    settings = call.node.config.settings
    return Caller(
        access=call.grant.access,
        lanes=call.reach,
        require_lane=settings.require_lane,
        timezone=settings.timezone,
        version=_VERSION,
    )


SYSTEM_ACTIONS = [Action("whoami", "The caller's access and lanes.", Request, Caller, whoami, needs_lane=False)]

_action = partial(Action, access="admin", needs_lane=False, all_lanes=True)
OPERATION = Operation(
    "e_key",
    "Make, list and revoke limited keys for HTTP and MCP.",
    [
        _action("create", "A new key for `lanes`, or for all lanes, with this `access`.", CreateKey, NewKey, create),
        _action("list", "The keys, oldest first, without their secrets.", ListKeys, Keys, list_keys),
        _action("revoke", "End a key at once.", RevokeKey, KeyInfo, revoke, destructive=True),
    ],
    "list",
)
