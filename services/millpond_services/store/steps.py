"""A record's steps through the components, as a value.

Nearly all records pass through the same few values, so each is decoded, and each move between two worked out, once.
"""

import zlib
from collections import Counter
from collections.abc import Mapping
from functools import lru_cache
from typing import Literal

import msgspec
from msgspec import Struct

from millpond.wire.system import State
from millpond_services.store.tables.counters import Name

Standing = Literal["done", "pending", "waiting", "failed"]

_REMEMBERED = 512
_USUAL = (
    b"\xb0agent_properties\x93\xa7pending\xa0\xa0\xb0agent_properties\x93\xa4done\xa0\xa0"
    b"\xaeplugin_wordnet\x93\xa4done\xbc1 leaves America/Los_Angeles\xa0\xadplugin_chrono\x93\xa4done\xb91 raw "
    b'Europe/Asia/UTC\xa0\xa5embed\x93\xa4done\xd98["1","sentence-transformers/all-MiniLM-L6-v2",null,null]\xa0'
    b"\xa7archive\x93\xa4done\xa0\xa0"
)
"""Deflate's preset dictionary, and so part of the store's format. Every record has a copy of its steps."""


class Step(Struct, frozen=True, array_like=True, gc=False):
    state: State
    version: str
    reason: str = ""


class Steps(Struct, frozen=True):
    by_name: Mapping[str, Step]
    """In the order of the pipeline."""
    standing: Standing
    next: str | None
    """The first that is pending."""


def pack(by_name: Mapping[str, Step]) -> bytes:
    packer = zlib.compressobj(wbits=-15, zdict=_USUAL)
    return packer.compress(msgspec.msgpack.encode(by_name)) + packer.flush()


@lru_cache(maxsize=_REMEMBERED)
def unpack(packed: bytes) -> Steps:
    by_name = msgspec.msgpack.decode(zlib.decompressobj(-15, _USUAL).decompress(packed), type=dict[str, Step])
    if pending := next((name for name, step in by_name.items() if step.state == "pending"), None):
        return Steps(by_name, "pending", pending)
    states = {step.state for step in by_name.values()}
    return Steps(by_name, "failed" if "failed" in states else "waiting" if "skipped" in states else "done", None)


@lru_cache(maxsize=_REMEMBERED)
def all_pending(*plan: tuple[str, str]) -> bytes:
    return pack({name: Step("pending", version) for name, version in plan})


@lru_cache(maxsize=_REMEMBERED)
def ended(packed: bytes, component: str, state: State, version: str, reason: str) -> bytes:
    """A failure also stops the steps after it."""
    steps = dict(unpack(packed).by_name)
    if state == "failed":
        stopped = f"not run, because {component} failed"
        steps |= {name: Step("skipped", s.version, stopped) for name, s in steps.items() if s.state == "pending"}
    return pack(steps | {component: Step(state, version, reason)})


@lru_cache(maxsize=_REMEMBERED)
def recount(old: bytes | None, new: bytes | None) -> list[tuple[Name, int]]:
    """What the counters gain when a record moves between these. None is in no count."""
    gains = _counted(new)
    gains.subtract(_counted(old))
    return [(name, gain) for name, gain in gains.items() if gain]


def _counted(packed: bytes | None) -> Counter[Name]:
    if packed is None:
        return Counter()
    steps = unpack(packed)
    each = [("step", name, step.state, step.version) for name, step in steps.by_name.items()]
    return Counter([("standing", steps.standing), *each])
