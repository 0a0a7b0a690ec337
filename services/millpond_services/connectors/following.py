"""The `sinks` service: gives each sink of `sources.yaml` a durable place in the event feed, and retries for it."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

import aiohttp
import msgspec

from millpond import times
from millpond.bus import streams
from millpond.bus.broker import Broker
from millpond.bus.consumer import ACK_SECONDS, Consumer, Queue
from millpond.bus.pull import Delivery
from millpond.config.sources import SourcesFile
from millpond.errors import MillpondError
from millpond.logs import log
from millpond.retry import pause, persist
from millpond.wire.audit import Event
from millpond_services.connectors.polling import client_of
from millpond_services.connectors.troubles import state_of, telling
from millpond_services.node import Node
from millpond_services.sinks.base import Reach, Sink

_BATCH_BYTES = 64 * 1024
_LONGEST_PAUSE = 60


class _FeedQueue(Queue, frozen=True):
    since: str
    """A new sink starts from when it was declared, not with weeks of old news."""

    async def ensure_on(self, broker: Broker, stream: str, subject: str) -> str:
        if await broker.find(f"CONSUMER.INFO.{stream}.{self.durable}") is None:
            config = {"durable_name": self.durable, "ack_policy": "explicit", "ack_wait": ACK_SECONDS * 10**9}
            config |= {"deliver_policy": "by_start_time", "opt_start_time": self.since}
            await broker.api(
                f"CONSUMER.DURABLE.CREATE.{stream}.{self.durable}", {"stream_name": stream, "config": config}
            )
        return stream


async def _insist(name: str, attempt: Callable[[], Awaitable[None]], troubles: dict[str, str | None]) -> None:
    """No failure gets past this: the consumer loop would park the event, and its retry would enter the feed again."""
    failures = 0
    while True:
        try:
            await attempt()
            troubles[name] = None
            return
        except (MillpondError, OSError) as error:
            troubles[name] = str(error)
            log.warning("sink_failed", sink=name, reason=str(error))
        except Exception:
            troubles[name] = "the sink crashed; the log has the place"
            log.exception("sink_crashed", sink=name)
        failures += 1
        await asyncio.sleep(pause(failures + 3, _LONGEST_PAUSE))


async def _follow(
    broker: Broker, name: str, sink: Sink, reach: Reach, since: int, troubles: dict[str, str | None]
) -> None:
    async def handle(batch: list[Delivery]) -> None:
        if events := [event for each in batch if sink.wants(event := msgspec.json.decode(each.data, type=Event))]:
            await _insist(name, partial(sink.deliver, events, reach), troubles)

    queue = _FeedQueue(streams.feed(broker.settings), f"sink-{name}", "events.*", f"sink_{name}", times.iso(since))
    await persist(partial(queue.ensure, broker), "queue_unavailable", queue=queue.durable)
    await _insist(name, partial(sink.start, reach), troubles)
    await Consumer(broker, queue, handle, _BATCH_BYTES if sink.batched else 0).run()


async def serve(node: Node) -> None:
    file = SourcesFile(node.config.folder)
    sinks, since = file.connectors("sinks"), min(file.changed_at, times.now())
    troubles: dict[str, str | None] = dict.fromkeys(sinks)
    async with (
        telling(node.broker, "sinks", lambda: {name: state_of(trouble) for name, trouble in troubles.items()}),
        client_of(node) as client,
        aiohttp.ClientSession(cookie_jar=aiohttp.DummyCookieJar()) as http,
        asyncio.TaskGroup() as group,
    ):
        for name, sink in sinks.items():
            group.create_task(_follow(node.broker, name, sink, Reach(client, http), since, troubles))
