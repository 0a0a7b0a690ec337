"""A roll call of the running stores and archive writers, which have no leader and no list of members."""

import asyncio
import secrets
import time
from collections.abc import Callable
from typing import Literal

import msgspec
from msgspec import Struct
from nats.aio.msg import Msg

from millpond.bus.broker import Broker

_GATHER_SECONDS = 0.05
_SILENCE_SECONDS = 5


class Standing(Struct, frozen=True):
    kind: Literal["store", "archive"]
    reached: int
    """A store's last log entry, or the archive's last change."""
    clean: int
    """The last erasure whose bytes have left this member's files."""
    problem: str | None = None


class Wish(Struct, frozen=True):
    """What a store is waiting for the archive's writers to do."""

    erasure: int = 0
    change: int = 0


_NO_WISH = Wish()


class _Word(Struct, frozen=True):
    member: str
    standing: Standing
    wish: Wish


_read_word = msgspec.msgpack.Decoder(_Word).decode


class Roll:
    def __init__(
        self, broker: Broker, standing: Callable[[], Standing], on_wish: Callable[[Wish], None] | None = None
    ) -> None:
        self._broker = broker
        self._standing = standing
        self._on_wish = on_wish
        self._name = secrets.token_hex(8)
        self._inbox = broker.nc.new_inbox()
        self._heard: dict[str, tuple[float, Standing]] = {}

    @property
    def last_heard(self) -> list[Standing]:
        return [standing for _, standing in self._heard.values()]

    async def join(self) -> None:
        await self._broker.nc.subscribe(self._broker.subject("store.roll"), cb=self._hear)
        await self._broker.nc.subscribe(self._inbox, cb=self._hear)
        await self.announce()

    async def announce(self, wish: Wish = _NO_WISH) -> None:
        """Tells the others how this member stands. Each answers with the same."""
        await self._broker.publish(self._broker.subject("store.roll"), self._word(wish), self._inbox)

    def _word(self, wish: Wish = _NO_WISH) -> bytes:
        return msgspec.msgpack.encode(_Word(self._name, self._standing(), wish))

    async def _hear(self, message: Msg) -> None:
        word = _read_word(message.data)
        self._heard[word.member] = time.monotonic(), word.standing
        if self._on_wish:
            self._on_wish(word.wish)
        if message.reply and word.member != self._name:
            await self._broker.publish(message.reply, self._word())

    async def call(self, wish: Wish = _NO_WISH) -> list[Standing]:
        """Every running member, this one included. One that was heard before gets some seconds to answer."""
        asked = time.monotonic()
        while True:
            await self.announce(wish)
            await asyncio.sleep(_GATHER_SECONDS)
            silent = [member for member, (at, _) in self._heard.items() if at < asked]
            # Until this member hears itself, the silence may be the broker's.
            if self._name not in self._heard or self._name in silent:
                asked = time.monotonic() - _GATHER_SECONDS
            elif not silent or time.monotonic() > asked + _SILENCE_SECONDS:
                for member in silent:
                    del self._heard[member]
                return self.last_heard
