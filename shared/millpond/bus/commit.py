"""The only way to change a store, and the way to ask one a question from another service."""

import asyncio
import secrets
from collections.abc import Sequence

import msgspec
from msgspec import Raw, Struct
from nats.aio.msg import Msg

from millpond import times
from millpond.bus import streams
from millpond.bus.broker import Broker
from millpond.errors import Problem, TryAgain, as_error

LOG_FORMAT = 1
COMMIT_SECONDS = 30
MAY_LAG = {"Millpond-May-Lag": "1"}
"""The headers of a question that a store may answer as it stands."""


class Command[T](Struct, frozen=True, tag=True, array_like=True):
    """A change that yields a `T`. It carries every id, time and setting it needs, and is safe to apply twice.

    The class name and the order of the fields are the log's format: add fields at the end, with defaults.
    """


class Question[T](Struct, frozen=True, tag=True, array_like=True):
    """A read that yields a `T`."""


class LogEntry(Struct, frozen=True, array_like=True):
    format: int
    identity: bytes
    """Starts with the time of the first try, so that a store forgets identities in key order."""
    reply: str
    commands: Raw


class Result[T](Struct, frozen=True, array_like=True, gc=False):
    value: T | None
    problem: Problem | None = None

    def unwrap(self) -> T:
        if self.problem:
            raise as_error(self.problem)
        return self.value  # type: ignore[return-value]


def log_entry(commands: Sequence[object], inbox: str = "") -> tuple[bytes, bytes]:
    """A new entry's identity and bytes."""
    identity = times.now().to_bytes(8) + secrets.token_bytes(8)
    reply = f"{inbox}.{identity.hex()}" if inbox else ""
    return identity, msgspec.msgpack.encode(
        LogEntry(LOG_FORMAT, identity, reply, Raw(msgspec.msgpack.encode(commands)))
    )


class Stores:
    """The stores, as seen from any service."""

    def __init__(self, broker: Broker) -> None:
        self._broker = broker
        self._inbox = broker.nc.new_inbox()
        self._waiting: dict[str, asyncio.Future[bytes]] = {}

    async def listen(self) -> None:
        await self._broker.nc.subscribe(f"{self._inbox}.*", cb=self._receive)

    async def _receive(self, message: Msg) -> None:
        # Every store answers; the first is enough.
        answer = self._waiting.get(message.subject.rpartition(".")[2])
        if answer and not answer.done():
            answer.set_result(message.data)

    async def commit[T](self, commands: Sequence[Command[T]], yields: type[T]) -> list[Result[T]]:
        """Appends the commands to the log and returns once a store has applied and synced them.

        After `TryAgain` they may still be applied.
        """
        if not commands:
            return []
        identity, data = log_entry(commands, self._inbox)
        if len(data) > self._broker.nc.max_payload:
            if len(commands) == 1:
                return [Result(None, Problem("too_large", "this change is larger than the broker's max_payload"))]
            half = len(commands) // 2
            return await self.commit(commands[:half], yields) + await self.commit(commands[half:], yields)
        loop = asyncio.get_running_loop()
        answer = self._waiting[identity.hex()] = loop.create_future()
        deadline, patience = loop.time() + COMMIT_SECONDS, 1.0
        try:
            # Stores drop repeats themselves. Were the broker to drop them, a lost answer would never come.
            while not answer.done():
                if loop.time() > deadline:
                    raise TryAgain("no store has answered; see `millpond status` and the engine's log")
                try:
                    await self._broker.store(self._broker.subject("log"), data, 0.5 + len(data) / 2e6)
                except TryAgain as error:
                    if error.code == "overloaded":
                        raise
                    await self._broker.repair(streams.LOG)
                    continue
                if not answer.done():
                    patience *= 2
                    await asyncio.wait([answer], timeout=patience)
        finally:
            del self._waiting[identity.hex()]
        results = msgspec.msgpack.decode(answer.result(), type=Result[list[Result[yields]]])  # type: ignore[valid-type]
        return results.unwrap()

    async def commit_one[T](self, command: Command[T], yields: type[T]) -> T:
        """Raises the store's refusal, if it is one."""
        return (await self.commit([command], yields))[0].unwrap()

    async def ask[T](self, question: Question[T], yields: type[T], timeout: float = 10, *, fresh: bool = True) -> T:
        """A `fresh` answer reflects every commit that has returned.

        Beside other stores that costs an entry in the log, so a question that is asked on a timer must do without.
        """
        key, data = secrets.token_hex(8), msgspec.msgpack.encode(question)
        subject, headers = self._broker.subject("store.ask"), None if fresh else MAY_LAG
        loop = asyncio.get_running_loop()
        answer = self._waiting[key] = loop.create_future()
        deadline, patience = loop.time() + timeout, timeout / 10
        try:
            # The store that got the question may be dead or frozen, so it is asked again while the first still counts.
            while not answer.done() and (left := deadline - loop.time()) > 0:
                await self._broker.publish(subject, data, f"{self._inbox}.{key}", headers)
                await asyncio.wait([answer], timeout=min(patience, left))
                patience *= 1.5
        finally:
            del self._waiting[key]
        # The broker's word that nobody listens has no body.
        if not (answer.done() and answer.result()):
            raise TryAgain("no store has answered; try again shortly")
        return msgspec.msgpack.decode(answer.result(), type=Result[yields]).unwrap()  # type: ignore[valid-type]
