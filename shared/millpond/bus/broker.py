"""A connection to NATS, with the few JetStream calls that the engine makes."""

import asyncio
import random
import secrets
from typing import Any, Literal

import msgspec
import nats.errors
from msgspec import Struct
from nats.aio.client import Client

from millpond import credentials, limits, times
from millpond.bus.requests import Requests
from millpond.bus.turns import sole_maker
from millpond.config.settings import BrokerSettings
from millpond.errors import SetupError, TryAgain
from millpond.logs import log

MIN_VERSION = (2, 9, 10)
MIN_PAYLOAD = 12 * limits.MIB
_NOT_FOUND = 404
_STORE_FAILED = 10077
_NO_RESOURCES = 10023
_DENIALS_LOGGED = 20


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


class Broker:
    """Every method raises `TryAgain` while the broker is away. The connection itself retries for ever."""

    def __init__(self, settings: BrokerSettings) -> None:
        self.settings = settings
        self.nc = Client()
        self.unbound: set[str] = set()
        """The queues that this process is still trying to reach."""
        self.denied: list[str] = []
        """What the broker's permissions have refused."""
        self.closed = asyncio.Event()
        """Set if the broker ends the connection for good, as when its credentials are withdrawn."""
        self._requests = Requests(self.nc)

    async def connect(self, url: str, token: str | None, name: str, *, own: bool = False) -> None:
        """The environment's credentials are for someone else's broker, and not for the engine's `own`."""
        refused: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        reported = None

        async def on_error(error: Exception) -> None:
            nonlocal reported
            if denied := str(error).partition("permissions violation for ")[2]:
                if len(self.denied) < _DENIALS_LOGGED and denied not in self.denied:
                    self.denied.append(denied)
                    log.error("broker_denied", what=denied)
                return
            if (remedy := credentials.refusal(error)) and not refused.done():
                refused.set_result(remedy)
            if type(error) is not reported:
                reported = type(error)
                log.warning("broker_unreachable", error=type(error).__name__, remedy=remedy)

        async def on_close() -> None:
            self.closed.set()

        options: dict[str, Any] = {"token": token} if own else credentials.broker_options(url, token)
        connecting: asyncio.Future[Any] = asyncio.ensure_future(
            self.nc.connect(
                random.sample(servers := url.split(","), len(servers)),
                **options,
                # In turn from then on, so that a server which is left is the last to be tried again.
                dont_randomize=True,
                name=name,
                inbox_prefix=credentials.inbox_prefix(self.settings.prefix),
                error_cb=on_error,
                disconnected_cb=self._requests.abandon,
                closed_cb=on_close,
                max_reconnect_attempts=-1,
                reconnect_time_wait=0.1,  # type: ignore[arg-type]
                ping_interval=2,
                max_outstanding_pings=3,
                pending_size=16 * limits.MIB,
            )
        )
        try:
            await asyncio.wait([connecting, refused], return_when=asyncio.FIRST_COMPLETED)
            if not connecting.done():
                raise SetupError(refused.result())
            connecting.result()
        finally:
            connecting.cancel()
        self._check_server()
        await self._requests.listen()

    def _check_server(self) -> None:
        version = self.nc.connected_server_version
        if (version.major, version.minor, version.patch) < MIN_VERSION:
            raise SetupError(f"the broker is nats-server {version.major}.{version.minor}; upgrade to 2.9.10 or later")
        if self.nc.max_payload < MIN_PAYLOAD:
            raise SetupError(
                f"the broker's max_payload is {self.nc.max_payload} bytes; set `max_payload: {MIN_PAYLOAD}` or more "
                "in its configuration"
            )

    def subject(self, name: str) -> str:
        return f"{self.settings.prefix}.{name}"

    def stream_name(self, stream: Stream) -> str:
        return f"{self.settings.prefix.upper()}_{stream.name}"

    async def publish(self, subject: str, data: bytes, reply: str = "", headers: dict[str, str] | None = None) -> None:
        """Fire and forget, to a full subject."""
        try:
            await self.nc.publish(subject, data, reply, headers)
        except (nats.errors.OutboundBufferLimitError, nats.errors.ConnectionClosedError):
            raise TryAgain("the broker is unreachable") from None

    async def request(self, subject: str, data: bytes, timeout: float, headers: dict[str, str] | None = None) -> bytes:
        try:
            return await self._requests.send(subject, data, timeout, headers)
        except nats.errors.MaxPayloadError:
            raise
        except (nats.errors.Error, TimeoutError) as error:
            raise TryAgain(f"no answer on {subject} ({type(error).__name__}); try again shortly") from None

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
