"""The few JetStream calls that the engine makes."""

import asyncio
import secrets
from typing import Any, Literal

import msgspec
from msgspec import Struct

from millpond import times
from millpond.bus.connection import Connection
from millpond.bus.turns import sole_maker
from millpond.config.settings import BrokerSettings
from millpond.errors import TryAgain

_NOT_FOUND = 404
_STORE_FAILED = 10077
_NO_RESOURCES = 10023


class Stream(Struct, frozen=True):
    """A stream's name and subjects, both without the engine's prefix, and what it keeps."""

    name: str
    subjects: tuple[str, ...]
    retention: Literal["limits", "workqueue"] = "workqueue"
    discard: Literal["new", "old"] = "new"
    max_bytes: int = -1
    max_seconds: float = 0
    repeat_seconds: float = 60
    """For how long it drops a message whose identity it has seen."""


class StreamState(Struct, frozen=True):
    messages: int
    bytes: int
    first_seq: int
    first_ts: str
    last_seq: int


class Stored(Struct, frozen=True):
    seq: int
    time: str
    subject: str
    data: bytes = b""


class Rejected(TryAgain):
    """JetStream answered, with an error."""

    def __init__(self, error: dict[str, Any]) -> None:
        self.status: int = error.get("code", 0)
        self.reason: int = error.get("err_code", 0)
        full = self.reason in (_STORE_FAILED, _NO_RESOURCES)
        super().__init__(f"the broker answered: {error.get('description')}", "overloaded" if full else "unavailable")


class Broker(Connection):
    def __init__(self, settings: BrokerSettings) -> None:
        super().__init__(settings)
        self.unbound: set[str] = set()
        """The queues that this process is still trying to reach."""

    def stream_name(self, stream: Stream) -> str:
        return f"{self.settings.prefix.upper()}_{stream.name}"

    async def api(self, path: str, body: object = None, timeout: float = 2) -> dict[str, Any]:
        data = b"" if body is None else msgspec.json.encode(body)
        return _checked(await self.request(f"$JS.API.{path}", data, timeout))

    async def find(self, path: str, body: object = None, timeout: float = 2) -> dict[str, Any] | None:
        """Like `api`, with None for a stream, consumer or message that does not exist."""
        try:
            return await self.api(path, body, timeout)
        except Rejected as error:
            if error.status == _NOT_FOUND:
                return None
            raise

    async def make(self, info_path: str, path: str, body: object) -> dict[str, Any]:
        """Creates a stream or a consumer that was not found at `info_path`, unless another process does."""
        if self.settings.replicas == 1:
            return await self.api(path, body)
        async with sole_maker(self.nc, self.subject(f"making.{info_path}")):
            return await self.find(info_path) or await self.api(path, body, 5)

    async def ensure(self, stream: Stream) -> dict[str, Any]:
        """Makes the stream if it is missing, brings its limits up to date, and returns its info."""
        name = self.stream_name(stream)
        wanted = {
            "name": name,
            "subjects": [self.subject(subject) for subject in stream.subjects],
            "retention": stream.retention,
            "discard": stream.discard,
            "max_bytes": stream.max_bytes,
            "max_age": int(stream.max_seconds * 1e9),
            "duplicate_window": int(min(stream.max_seconds or stream.repeat_seconds, stream.repeat_seconds) * 1e9),
            "num_replicas": self.settings.replicas,
        }
        info = await self.find(f"STREAM.INFO.{name}")
        if info is None:
            # The description tells this stream from an earlier one of the same name: it is the stream's epoch.
            fixed = {"storage": "file", "description": str(times.now())}
            try:
                return await self.make(f"STREAM.INFO.{name}", f"STREAM.CREATE.{name}", wanted | fixed)
            except Rejected:
                if (info := await self.find(f"STREAM.INFO.{name}")) is None:
                    raise
        if any(info["config"].get(field) != value for field, value in wanted.items()):
            info = await self.api(f"STREAM.UPDATE.{name}", info["config"] | wanted)
        # A 2.9 server that was killed while starting a new file says 0, until it is next restarted.
        state = info["state"]
        if state["messages"] and not state["first_seq"] and (first := await self.message(stream, 1, or_next=True)):
            state.update(first_seq=first.seq, first_ts=first.time)
        return info

    async def state(self, stream: Stream) -> StreamState:
        return msgspec.convert((await self.ensure(stream))["state"], StreamState)

    async def message(self, stream: Stream, seq: int, *, or_next: bool = False) -> Stored | None:
        query = {"seq": seq, "next_by_subj": ">"} if or_next else {"seq": seq}
        found = await self.find(f"STREAM.MSG.GET.{self.stream_name(stream)}", query)
        return msgspec.convert(found["message"], Stored) if found else None

    async def store(self, subject: str, data: bytes, timeout: float, headers: dict[str, str] | None = None) -> int:
        """One try at a JetStream publish to a full subject. After `TryAgain` the stream may still have taken it."""
        return int(_checked(await self.request(subject, data, timeout, headers))["seq"])

    async def append(
        self, stream: Stream, subject: str, data: bytes, identity: str | None = None, *, once: bool = True
    ) -> int:
        """Returns the message's sequence once the stream holds it. Outlasts an election, not a full stream.

        Without `once` it may hold it twice. Prefer that where it is harmless: the broker must remember each
        identity, and a cluster can forget one in a failover.
        """
        headers = {"Nats-Msg-Id": identity or secrets.token_hex(12)} if once else None
        deadline = asyncio.get_running_loop().time() + 15
        while True:
            try:
                return await self.store(self.subject(subject), data, 2, headers)
            except TryAgain as error:
                if error.code == "overloaded" or asyncio.get_running_loop().time() > deadline:
                    raise
            await self.repair(stream)

    async def repair(self, stream: Stream) -> None:
        """After a failed publish: the stream may be gone with the broker's folder, or may only need a moment."""
        try:
            await self.ensure(stream)
        except TryAgain:
            await asyncio.sleep(0.2)
        await asyncio.sleep(0.02)


def _checked(reply: bytes) -> dict[str, Any]:
    answer: dict[str, Any] = msgspec.json.decode(reply)
    if "error" in answer:
        raise Rejected(answer["error"])
    return answer
