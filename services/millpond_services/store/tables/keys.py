"""Limited keys, by the hash of their secret. The secret itself reaches neither the log nor a store."""

from msgspec import Struct
from msgspec.structs import replace

from millpond.bus.commit import Command, Question
from millpond.errors import MillpondError
from millpond.wire.keys import Access
from millpond_services.store.database import Table, Txn
from millpond_services.store.part import Part


class Key(Struct, frozen=True, array_like=True):
    key_id: str
    name: str | None
    access: Access
    lanes: list[str] | None
    created_at: int = 0
    revoked_at: int | None = None


class AddKey(Command[Key], frozen=True):
    hashed: str
    key: Key


class EndKey(Command[Key], frozen=True):
    key_id: str


class ValidKey(Question[Key], frozen=True):
    hashed: str


KEYS = Table("keys", Key)
KEY_HASHES = Table("key_hashes", bytes)
"""From a key's id to its row in `KEYS`."""


def valid_key(txn: Txn, question: ValidKey) -> Key:
    key = KEYS.get(txn, question.hashed.encode()[:64] or b"?")
    if key is None or key.revoked_at is not None:
        raise MillpondError("unauthorized", "this key is unknown or revoked; make a new one with `millpond key create`")
    return key


def _add(txn: Txn, command: AddKey) -> Key:
    key_id, hashed = command.key.key_id, command.hashed.encode()
    if (earlier := KEY_HASHES.get(txn, key_id.encode())) is None:
        KEY_HASHES.put(txn, key_id.encode(), hashed)
        KEYS.put(txn, hashed, replace(command.key, created_at=txn.now))
    elif earlier != hashed:
        raise MillpondError(
            "conflict", f"`request_id` already made {key_id}, whose secret is not kept; revoke it and use a new id"
        )
    return KEYS.require(txn, hashed)


def _end(txn: Txn, command: EndKey) -> Key:
    if (hashed := KEY_HASHES.get(txn, command.key_id.encode()[:64])) is None:
        raise MillpondError("not_found", "`key_id` names no key; `list` shows them")
    if (key := KEYS.require(txn, hashed)).revoked_at is None:
        KEYS.put(txn, hashed, key := replace(key, revoked_at=txn.now))
    return key


def end_all(txn: Txn) -> list[str]:
    """Returns the ids of the keys that were valid."""
    return [_end(txn, EndKey(key.key_id)).key_id for _, key in list(KEYS.scan(txn)) if key.revoked_at is None]


PART = Part([KEYS, KEY_HASHES], {AddKey: _add, EndKey: _end}, {ValidKey: valid_key})
