"""A connection to NATS that outlasts its broker's outages."""

import asyncio
import random
from typing import Any

import nats.errors

from millpond import credentials, limits
from millpond.bus.requests import Requests
from millpond.config.settings import BrokerSettings
from millpond.errors import SetupError, TryAgain
from millpond.hanging_up import Impatient
from millpond.logs import log

MIN_VERSION = (2, 9, 10)
MIN_PAYLOAD = 12 * limits.MIB
_DENIALS_LOGGED = 20


class Connection:
    """Every method raises `TryAgain` while the broker is away. The connection itself retries for ever."""

    def __init__(self, settings: BrokerSettings) -> None:
        self.settings = settings
        self.nc = Impatient()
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

        async def on_return() -> None:
            log.info("broker_reconnected")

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
                reconnected_cb=on_return,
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

    async def publish(self, subject: str, data: bytes, reply: str = "", headers: dict[str, str] | None = None) -> None:
        """Fire and forget, to a full subject."""
        try:
            await self.nc.publish(subject, data, reply, headers)
        except nats.errors.OutboundBufferLimitError, nats.errors.ConnectionClosedError:
            raise TryAgain("the broker is unreachable") from None

    async def request(self, subject: str, data: bytes, timeout: float, headers: dict[str, str] | None = None) -> bytes:
        try:
            return await self._requests.send(subject, data, timeout, headers)
        except nats.errors.MaxPayloadError:
            raise
        except (nats.errors.Error, TimeoutError) as error:
            raise TryAgain(f"no answer on {subject} ({type(error).__name__}); try again shortly") from None
