"""LangGraph's long-term store, kept in one lane. Needs the extra `langgraph`."""

import asyncio
import operator
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from itertools import groupby, islice
from typing import Any

import msgspec
from langgraph.store.base import BaseStore, GetOp, Item, MatchCondition, Op, PutOp, Result, SearchItem, SearchOp

from millpond import limits
from millpond.client.blocking import BlockingClient
from millpond.errors import MillpondError, Refusal, as_error
from millpond.wire.common import Entry

type Namespace = tuple[str, ...]

_INDEXED, _UNINDEXED = "langgraph", "langgraph-unindexed"
_ITEM = "langgraph:item"
"""Tells items from other records in the lane."""
_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    f"${name}": getattr(operator, name.replace("te", "e")) for name in ("eq", "ne", "gt", "gte", "lt", "lte")
}


class MillpondStore(BaseStore):
    """An item is a record: its value is the content, as JSON, and its namespace and key make the record's key."""

    def __init__(self, client: BlockingClient, lane: str = "langgraph", *, wait: str = "searchable") -> None:
        """With `wait="stored"`, `put` is faster, and an item is found by meaning only a moment later."""
        self._client = client
        self._lane = lane
        self._wait = wait

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """In order: a read sees the writes before it."""
        results: list[Result] = []
        for storing, group in groupby(ops, lambda op: isinstance(op, PutOp) and op.value is not None):
            run = list(group)
            results += self._put([op for op in run if isinstance(op, PutOp)]) if storing else map(self._answer, run)
        return results

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await asyncio.to_thread(self.batch, list(ops))

    def _put(self, ops: list[PutOp]) -> list[Result]:
        records = [
            {
                "key": _key(op.namespace, op.key),
                "content": msgspec.json.encode(dict(op.value or {})).decode(),
                "properties": _terms(op.namespace),
                "source_type": _UNINDEXED if op.index is False else _INDEXED,
            }
            for op in ops
        ]
        for outcome in self._client.ingest_many(records, lane=self._lane, wait=self._wait):
            if isinstance(outcome, Refusal):
                raise as_error(outcome.error)
        return [None] * len(ops)

    def _answer(self, op: Op) -> Result:
        if isinstance(op, PutOp):
            self._client.delete(keys=[_key(op.namespace, op.key)], lane=self._lane)
            return None
        if isinstance(op, GetOp):
            found = self._client.read(keys=[_key(op.namespace, op.key)], lane=self._lane).srs
            return Item(**_fields(found[0])) if found else None
        if isinstance(op, SearchOp):
            passing = (item for item in self._search(op) if _passes(item.value, op.filter or {}))
            return list(islice(passing, op.offset, op.offset + op.limit))
        pages = self._client.pages("e_timeline", lane=self._lane, match=[_ITEM], page_size=limits.PAGE_SIZE)
        every = {_path(entry["key"])[:-1] for page in pages for entry in page["srs"]}
        chosen = {each[: op.max_depth] for each in every if all(_fits(each, c) for c in op.match_conditions or ())}
        return sorted(chosen)[op.offset : op.offset + op.limit]

    def _search(self, op: SearchOp) -> Iterator[SearchItem]:
        prefix = tuple(op.namespace_prefix)
        size = min(limits.PAGE_SIZE, max(100 if op.filter else 1, op.offset + op.limit))
        asked = {"query": op.query, "source_type": _INDEXED} if op.query else {}
        operation = "e_gather" if op.query else "e_timeline"
        for page in self._client.pages(operation, lane=self._lane, match=_terms(prefix), page_size=size, **asked):
            # `match` ignores case, and namespaces do not.
            scores = {
                each["sr_id"]: each.get("score") for each in page["srs"] if _path(each["key"])[: len(prefix)] == prefix
            }
            for entry in self._read(list(scores)):
                yield SearchItem(**_fields(entry), score=scores[entry.sr_id])

    def _read(self, sr_ids: list[str]) -> list[Entry]:
        try:
            return self._client.read(*sr_ids, lane=self._lane).srs
        except MillpondError as error:
            if error.code != "too_large" or len(sr_ids) < 2:
                raise
            return self._read(sr_ids[: len(sr_ids) // 2]) + self._read(sr_ids[len(sr_ids) // 2 :])


def _key(namespace: Namespace, key: str) -> str:
    return msgspec.json.encode([*namespace, key]).decode()


def _path(key: str) -> Namespace:
    return msgspec.json.decode(key, type=Namespace)


def _terms(namespace: Namespace) -> list[str]:
    return [_ITEM, *(f"namespace{depth}:{label}" for depth, label in enumerate(namespace) if label.strip())]


def _fields(entry: Entry) -> dict[str, Any]:
    *namespace, key = _path(entry.key or "")
    return {
        "namespace": tuple(namespace),
        "key": key,
        "value": msgspec.json.decode(entry.content or ""),
        "created_at": datetime.fromisoformat(entry.ingested_at),
        "updated_at": datetime.fromisoformat(entry.updated_at or entry.ingested_at),
    }


def _fits(namespace: Namespace, condition: MatchCondition) -> bool:
    spare = len(namespace) - len(condition.path)
    end = namespace[spare:] if condition.match_type == "suffix" else namespace
    return spare >= 0 and all(wanted in ("*", label) for wanted, label in zip(condition.path, end, strict=False))


def _passes(value: Any, wanted: Any) -> bool:
    """An object in a filter names the fields that must pass, or holds comparisons. Unlike types are in no order."""
    if not isinstance(wanted, dict):
        return bool(value == msgspec.to_builtins(list(wanted) if isinstance(wanted, tuple) else wanted))
    if not any(name.startswith("$") for name in wanted):
        return isinstance(value, dict) and all(_passes(value.get(name), each) for name, each in wanted.items())
    if unknown := wanted.keys() - _COMPARISONS.keys():
        raise ValueError(f"a filter has no operator {unknown.pop()}; use {', '.join(_COMPARISONS)}")
    try:
        return all(_COMPARISONS[name](value, bound) for name, bound in wanted.items())
    except TypeError:
        return False
