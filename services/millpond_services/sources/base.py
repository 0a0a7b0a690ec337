"""What a source is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

from msgspec import Meta

from millpond.client import Client
from millpond.config.sources import Connector
from millpond.wire.common import Lane, check_lane
from millpond_services.sources.outbox import Outbox

Seconds = Annotated[float, Meta(gt=0, le=366 * 86_400)]


@dataclass(frozen=True)
class Poll:
    """What a source is given each time that it polls."""

    name: str
    client: Client
    outbox: Outbox
    cursor: dict[str, Any]
    """The source's own JSON, as it was last saved. Keep text out of it: erasure does not reach it."""
    once: bool
    """Whether the poll must end when it has caught up."""
    registered: list[str]
    """Those of the source's types that the engine accepts."""
    save: Callable[[], None]

    async def checkpoint(self) -> None:
        """Saves the cursor, once the engine holds everything sent so far. The end of a poll does the same."""
        await self.outbox.flush()
        self.save()


class Source(Connector, frozen=True, kw_only=True):
    """An entry under `sources`. A subclass adds its settings as fields, and checks them in `__post_init__`."""

    source_types: ClassVar[tuple[str, ...]] = ()
    """What it captures. If the engine accepts none of these, the source is not run."""

    lane: Lane | None = None
    interval: Seconds = 300

    def __post_init__(self) -> None:
        check_lane(self.lane or "")

    @property
    def place(self) -> str:
        """What the cursor is a position in. When this or the lane changes, the source starts afresh."""
        return ""

    async def poll(self, poll: Poll) -> None:
        """Adds what is new to `poll.outbox`, and moves `poll.cursor`.

        It must not block the event loop. After an exception it is called again later, with the cursor last saved;
        the message of a `MillpondError` is logged.
        """
        raise NotImplementedError

    async def watch(self, wake: Callable[[], None]) -> None:
        """May run for ever, and call `wake` to have the next poll start at once."""
