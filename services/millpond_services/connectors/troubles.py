"""How the sources and sinks tell `status` which of them are failing. Nothing is stored: the service is asked."""

import contextlib
from collections.abc import AsyncIterator, Callable
from typing import Literal

import msgspec
from nats.aio.msg import Msg

from millpond.bus.broker import Broker
from millpond.errors import TryAgain

Section = Literal["sources", "sinks"]
ASKING_SECONDS = 0.25


def state_of(trouble: str | None) -> str:
    return "ok" if trouble is None else f"failing: {trouble}"


@contextlib.asynccontextmanager
async def telling(broker: Broker, section: Section, states: Callable[[], dict[str, str]]) -> AsyncIterator[None]:
    """`states` gives, by name, how each stands now."""

    async def answer(message: Msg) -> None:
        if message.reply:
            await broker.publish(message.reply, msgspec.json.encode(states()))

    subscription = await broker.nc.subscribe(broker.subject(f"troubles.{section}"), section, answer)
    try:
        yield
    finally:
        await subscription.unsubscribe()


async def ask(broker: Broker, section: Section) -> dict[str, str] | None:
    """None if the service does not run, as when none is declared."""
    try:
        reply = await broker.request(broker.subject(f"troubles.{section}"), b"", ASKING_SECONDS)
    except TryAgain:
        return None
    return msgspec.json.decode(reply, type=dict[str, str])
