"""The start-up check of someone else's broker. It waits for one that is starting, and says what to change in others."""

import asyncio
import contextlib
import time

from millpond import limits
from millpond.bus import streams
from millpond.bus.broker import Broker, Rejected
from millpond.errors import SetupError, TryAgain
from millpond.retry import persist

_REPLICATES_SINCE = (2, 10, 27)
"""The oldest release that is tested in a cluster.

On 2.9.10 a deposed leader keeps messages that were never committed, in place of acknowledged ones, and serves them when
it leads again. A publish is then lost before the engine has seen it.
"""
_NOT_ENABLED = (10039, 10076)
_NO_STORAGE = 10047
_NOT_CLUSTERED = 10074
_NO_PEERS = (10005, 10023)
_LIMITS = (10026, 10027, 10113, 10120, 10122)
_OVERLAP = 10065
_PATIENCE_SECONDS = 30
"""For the rest of a cluster to start."""
_DOUBT_SECONDS = 2
"""A server that is shutting down says that it has no JetStream."""


async def check_broker(broker: Broker) -> None:
    """Raises `SetupError`. Returns once the main streams are there."""
    _check_replication(broker)
    settings = broker.settings
    wanted = [
        streams.LOG,
        streams.VALIDATED,
        streams.intake(settings),
        streams.parked(settings),
        streams.feed(settings),
    ]
    reserved = sum(max(0, stream.max_bytes) for stream in wanted)
    seen: tuple[object, float] = (None, 0)

    def lasts(fault: object, seconds: float) -> bool:
        nonlocal seen
        if fault != seen[0]:
            seen = (fault, time.monotonic())
        return time.monotonic() - seen[1] >= seconds

    async def attempt() -> None:
        await _check_permissions(broker)
        try:
            await broker.api("INFO")
            for stream in wanted:
                await broker.ensure(stream)
        except Rejected as error:
            if lasts(error.reason, _PATIENCE_SECONDS if error.reason in _NO_PEERS else _DOUBT_SECONDS):
                _explain(broker, error, reserved)
            raise
        except TryAgain:
            # nats-py keeps the server's greeting to itself. In a cluster, other servers may be the ones with JetStream.
            greeting = broker.nc._server_info
            off = broker.nc.is_connected and not greeting.get("jetstream")
            if lasts("off" if off else "away", _PATIENCE_SECONDS if "cluster" in greeting else 0) and off:
                raise SetupError("the broker runs without JetStream; add `jetstream {}` to its configuration") from None
            raise

    await persist(attempt, "broker_not_ready")


def _check_replication(broker: Broker) -> None:
    server = broker.nc.connected_server_version
    version = (server.major, server.minor, server.patch)
    if broker.settings.replicas > 1 and "cluster" in broker.nc._server_info and version < _REPLICATES_SINCE:
        found, needed = (".".join(map(str, each)) for each in (version, _REPLICATES_SINCE))
        raise SetupError(
            f"replicated streams on nats-server {found} can lose acknowledged writes in an election; upgrade every "
            f"server to {needed} or later, or set `broker.replicas: 1`. Debian 13 and nats.io have such a release; on "
            "Debian 12, Millpond's `scripts/fetch-nats-server FOLDER` gets one"
        )


async def _check_permissions(broker: Broker) -> None:
    """The broker tells of a refusal before it answers the ping behind it. Nothing listens on these subjects."""
    own = broker.subject("check")
    with contextlib.suppress(Exception):
        await (await broker.nc.subscribe(own)).unsubscribe()
        for subject in (own, "$JS.API.INFO", "$JS.ACK.check", "$SRV.PING.check"):
            await broker.publish(subject, b"")
        # Its `flush` can overtake what is queued.
        await asyncio.sleep(0.01)
        await broker.nc.flush(2)
    if broker.denied:
        raise SetupError(
            f"the broker denies this user {broker.denied[0]}; let it publish and subscribe to `{broker.subject('>')}`, "
            "`$JS.>`, `$KV.>`, `$SRV.>` and the entity ports, and publish to its callers' inboxes"
        )


def _explain(broker: Broker, error: Rejected, reserved: int) -> None:
    replicas = broker.settings.replicas
    storage = (
        f"the engine's streams reserve {reserved // limits.MIB} MiB on each server; raise the broker's "
        "`max_file_store` or the account's limit, or lower `intake_bytes`, `parked_bytes` and `feed_bytes`"
    )
    if error.reason in _NOT_ENABLED:
        remedy = "JetStream is off for this user's account; add `jetstream: enabled` to it"
    elif error.reason == _NO_STORAGE or (error.reason in _NO_PEERS and "storage" in error.message):
        remedy = storage
    elif error.reason in (_NOT_CLUSTERED, *_NO_PEERS):
        remedy = f"`broker.replicas: {replicas}` needs a cluster of as many servers with room; add some, or lower it"
    elif error.reason in _LIMITS:
        remedy = "raise or remove the JetStream limits of this user's account"
    elif error.reason == _OVERLAP:
        remedy = f"another stream takes subjects under `{broker.subject('>')}`; choose another `broker.prefix`"
    else:
        return
    raise SetupError(f"{remedy} ({error.message})")
