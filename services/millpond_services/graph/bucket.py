"""Keeps a KV bucket of entity states in step with the store.

States are written in the order of their changes, and each message's id holds its change's number, so the bucket's
last message says how far the bucket is. Each write names the message that it must follow. Any number of copies may
therefore write at once: none puts an older state over a newer one, and a bucket that is lost starts again from 0.
"""

import asyncio
import re
import secrets
import time
from base64 import b64decode
from typing import Any, NamedTuple

from millpond.bus.broker import Broker
from millpond.errors import TryAgain
from millpond.logs import log
from millpond.retry import persist
from millpond_services.graph.signal import LOOK_SECONDS, Signal
from millpond_services.node import Node
from millpond_services.store.tables.entity_feeds import States, StatesAfter

_CHANGE = re.compile(rb"Nats-Msg-Id: change-(\d{1,18})-[0-9a-f]+-([a-z0-9_-]+)")
_LONGEST_REST = 0.1


class Head(NamedTuple):
    """The bucket's last message. `change` is 0 if there is none, or if someone else wrote it."""

    seq: int
    change: int = 0
    entity: str = ""
    rival: str = ""
    """The prefix of another engine that wrote it."""


async def bucket_info(broker: Broker, bucket: str) -> dict[str, Any] | None:
    return await broker.find(f"STREAM.INFO.KV_{bucket}")


async def read_head(broker: Broker, bucket: str, info: dict[str, Any] | None) -> Head:
    seq = info["state"]["last_seq"] if info else 0
    found = await broker.find(f"STREAM.MSG.GET.KV_{bucket}", {"seq": seq}) if seq else None
    if found and (ours := _CHANGE.search(b64decode(found["message"].get("hdrs", "")))):
        if (prefix := ours[2].decode()) != broker.settings.prefix:
            return Head(seq, rival=prefix)
        return Head(seq, int(ours[1]), found["message"]["subject"].split(".", 2)[2])
    return Head(seq)


class Bucket:
    def __init__(self, node: Node, name: str) -> None:
        self.name = name
        self.changed = Signal()
        self.trouble: str | None = "it has not been reached yet"
        self._stores = node.stores
        self._broker = node.broker

    async def follow(self) -> None:
        while True:
            try:
                await self._keep_up(await self._locate())
            except TryAgain as error:
                self.trouble = error.message
                await asyncio.sleep(0.5)

    async def _locate(self) -> Head:
        info = await bucket_info(self._broker, self.name) or await self._create()
        head = await read_head(self._broker, self.name, info)
        if head.rival:
            raise TryAgain(f"the engine with the prefix {head.rival} writes it; name another `bucket` for this one")
        # A message that is replaced between the two readings is another copy's work, not a reason to start again.
        if head.seq and not head.change and (await self._state()).get("last_seq") != head.seq:
            return await self._locate()
        self.trouble = None
        return head

    async def _state(self) -> dict[str, int]:
        return info["state"] if (info := await bucket_info(self._broker, self.name)) else {}

    async def _create(self) -> dict[str, Any]:
        config = {
            "name": f"KV_{self.name}",
            "subjects": [f"$KV.{self.name}.>"],
            "max_msgs_per_subject": 1,
            "storage": "file",
            "discard": "new",
            "allow_rollup_hdrs": True,
            "allow_direct": True,
            "deny_delete": True,
            "num_replicas": self._broker.settings.replicas,
            "duplicate_window": 10**9,
        }
        return await self._broker.make(f"STREAM.INFO.KV_{self.name}", f"STREAM.CREATE.KV_{self.name}", config)

    async def _keep_up(self, head: Head) -> None:
        """Returns when the bucket is not as this copy left it."""
        checked, signalled = time.monotonic(), True
        while True:
            started = time.monotonic()
            # To a store that lags, the bucket can look like another history's.
            states = await self._states_after(head, fresh=signalled) or await self._states_after(head, fresh=True)
            if states is None:
                log.warning("bucket_from_another_history", bucket=self.name)
                await self._broker.api(f"STREAM.PURGE.KV_{self.name}", {"seq": head.seq + 1}, timeout=30)
                return
            if states.rows:
                if (written := await self._write(head, states.rows)) is None:
                    await asyncio.sleep(_LONGEST_REST)
                    return
                was_empty, head = not head.seq, written
                if states.more or was_empty:
                    continue
                # The busier the store, the more changes to one entity share a write.
                await asyncio.sleep(min(_LONGEST_REST, time.monotonic() - started))
            if started - checked > LOOK_SECONDS / 2:
                checked, state = started, await self._state()
                if state.get("last_seq") != head.seq:
                    return
                if state["messages"] < states.total:
                    log.warning("bucket_lost_states", bucket=self.name)
                    head = Head(head.seq)
                    continue
            signalled = await self.changed.wait()

    async def _states_after(self, head: Head, *, fresh: bool) -> States | None:
        question = StatesAfter(head.change, head.entity)
        return await persist(lambda: self._stores.ask(question, States | None, fresh=fresh), "bucket_waiting")  # type: ignore[arg-type]

    async def _write(self, head: Head, rows: list[tuple[int, str, bytes]]) -> Head | None:
        """None if another writer came between."""
        if self._broker.settings.replicas == 1:
            return await self._write_chain(head, rows)
        # A server that restarts forgets the last message's id, and its copy would refuse the rest of a chain.
        for row in rows:
            if (written := await self._write_chain(head, [row])) is None:
                return None
            head = written
        return head

    async def _write_chain(self, head: Head, rows: list[tuple[int, str, bytes]]) -> Head | None:
        headers = {"Nats-Expected-Last-Sequence": str(head.seq)}
        if not head.seq:
            # nats-server 2.9 reads an expected sequence of 0 as none, but not a subject's.
            rows, headers = rows[:1], {"Nats-Expected-Last-Subject-Sequence": "0"}
        turn = f"{secrets.token_hex(4)}-{self._broker.settings.prefix}"
        for row in rows:
            change, entity, state = row
            subject = f"$KV.{self.name}.{entity}"
            identity = headers["Nats-Msg-Id"] = f"change-{change}-{turn}"
            if not state:
                headers["KV-Operation"] = "DEL"
            if row is not rows[-1]:
                await self._broker.publish(subject, state, headers=headers)
                headers = {"Nats-Expected-Last-Msg-Id": identity}
        try:
            return Head(await self._broker.store(subject, state, 2 + len(rows) / 100, headers), change, entity)
        except TryAgain:
            if (await self._state()).get("last_seq") == head.seq:
                raise
            return None
