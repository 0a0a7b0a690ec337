"""Runs a tool call as an operation. Lanes and access are checked by the engine, as for any other caller."""

from collections import defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from millpond import limits, times
from millpond.errors import MillpondError, TryAgain, invalid, too_large
from millpond.wire.keys import Caller
from millpond_services.api.action import Action
from millpond_services.api.call import OWNER, Grant
from millpond_services.api.mcp import replies
from millpond_services.api.mcp.arguments import conform
from millpond_services.api.mcp.offer import DELETING_FIELDS, OFFSET, Offer
from millpond_services.api.operations import OPERATIONS
from millpond_services.api.schemas import fields_of, request_schema

type Json = dict[str, Any]


@dataclass(frozen=True)
class Tools:
    offer: Offer
    ask: Callable[[str, Json], Awaitable[Json]]
    """Calls an operation within `offer.limit`, and raises its refusal."""

    async def listed(self) -> list[Json]:
        try:
            caller = await self._caller()
            grant = Grant(caller.access, None if caller.lanes is None else frozenset(caller.lanes))
        except TryAgain:  # Hosts list tools once, often before the engine is up.
            grant = OWNER.within(self.offer.limit)
        return [tool for operation in OPERATIONS.values() if (tool := self.offer.tool(operation, grant))]

    async def call(self, name: str, arguments: Json) -> Json:
        action = self._action(name, arguments)
        fields: Json = conform(arguments, request_schema(action))
        if not self.offer.allow_delete and (deleting := DELETING_FIELDS.get(name)) and _sets(fields, deleting):
            raise MillpondError("forbidden", f"`{deleting}` is off; this server needs allow-delete for it")
        if name == "e_ingest":
            await self._date(fields)
        if action.access == "read":
            return await self._read(name, action, fields)
        # A write's answer is never withheld: the write has happened.
        replies.shorten(reply := await self.ask(name, fields))
        return reply

    async def _caller(self) -> Caller:
        return Caller(**await self.ask("e_system", {"action": "whoami"}))

    def _action(self, name: str, arguments: Json) -> Action:
        if (operation := OPERATIONS.get(name)) is None:
            raise MillpondError("not_found", "there is no such tool; list the tools again")
        action = operation.action(arguments.get("action"))
        if reason := self.offer.withheld(operation, action, OWNER):
            raise MillpondError("forbidden", f"{name} {action.name} {reason}")
        return action

    async def _read(self, name: str, action: Action, fields: Json) -> Json:
        offset = conform(fields.pop(OFFSET, 0), {"type": "integer"}) if name == "e_read" else 0
        if not isinstance(offset, int) or offset < 0:
            raise invalid(f"`{OFFSET}` must be a whole number from 0")
        if "page_size" in fields_of(action):
            fields.setdefault("page_size", replies.PAGE_SIZE)
        if isinstance(fields.get("max_tokens"), int):
            fields["max_tokens"] = min(fields["max_tokens"], replies.CONTEXT_TOKENS)
        while True:
            replies.shorten(reply := await self.ask(name, fields), offset)
            if (size := replies.size_of(reply)) <= replies.REPLY_BYTES:
                return reply
            # Asking for less, where cutting the list would leave `next_cursor` pointing past what was dropped.
            knob = "max_tokens" if "tokens" in reply else "page_size"
            longest = max((len(each) for each in reply.values() if isinstance(each, list)), default=1)
            had = reply.get("tokens") or min(fields.get(knob, 1), longest)
            if had <= 1:
                raise too_large("the answer is too large for a model's context; ask for fewer at a time")
            fields[knob] = max(1, int(had * 0.9 * replies.REPLY_BYTES / size))

    async def _date(self, fields: Json) -> None:
        """Dates each record with the present in the engine's zone, so that "tomorrow" in it means something."""
        given = fields.get("records", [fields])
        records = [each for each in given if isinstance(each, dict) and "occurred_at" not in each]
        if not records:
            return
        now = datetime.now(times.read_zone((await self._caller()).timezone)).isoformat(timespec="seconds")
        keyed: dict[str | None, list[Json]] = defaultdict(list)
        for record in records:
            record["occurred_at"] = now
            if isinstance(record.get("key"), str) and isinstance(
                lane := record.get("lane", fields.get("lane")), str | None
            ):
                keyed[lane].append(record)
        for lane, group in keyed.items():
            await self._keep_dates(lane, group[: limits.RECORDS_PER_REQUEST])

    async def _keep_dates(self, lane: str | None, records: list[Json]) -> None:
        """The same text under the same key was said when it was first stored, so saying it again changes nothing."""
        try:
            stored = await self.ask("e_read", {"lane": lane, "keys": [record["key"] for record in records]})
        except TryAgain:
            raise
        except MillpondError:  # The write names the fault, record by record.
            return
        earlier = {each["key"]: each for each in stored["srs"]}
        for record in records:
            if (same := earlier.get(record["key"])) and same["content"] == record.get("content"):
                record["occurred_at"] = same["occurred_at"]


def _sets(fields: Json, name: str) -> bool:
    """Whether the request sets this field, for itself or for an item of a batch."""
    items = [
        item
        for each in fields.values()
        if isinstance(each, list) and each is not fields.get("payload")
        for item in each
    ]
    return any(isinstance(each, dict) and each.get(name) for each in [fields, *items])
