"""What travels between components, and what a component is."""

from typing import Literal, Protocol

from msgspec import Struct

from millpond.errors import Problem, Refusal
from millpond.wire.ingest import Written
from millpond_services.node import Node
from millpond_services.store.tables.receipts import Claim
from millpond_services.store.tables.versions import Outcome
from millpond_services.writes import Put, Stamp, Write, id_of

Track = Literal["express", "main", "sweep"]
"""Small calls overtake bulk work on `express`; repairs run behind both on `sweep`. Stamps keep the order of writes."""


class Submission(Struct, frozen=True, array_like=True):
    """Checked writes, as the engine's own services put them into intake."""

    writes: list[Write]
    reply: str = ""
    claims: list[Claim] | None = None


class WriteEvent(Struct, array_like=True, gc=False):
    """A write on its way from `validate` to `persist`."""

    stamp: Stamp
    write: Write
    reply: str = ""
    claim: Claim | None = None
    content_hash: str = ""

    @property
    def sr_id(self) -> str | None:
        """Of the one record that it writes, if it is such a write."""
        return id_of(self.write, self.stamp) if isinstance(self.write, Put) else getattr(self.write, "sr_id", None)


class Answer(Struct, frozen=True, array_like=True, gc=False):
    """For the caller that waits on `reply`, about the write at `index` of its submission."""

    reply: str
    index: int
    outcome: Outcome | None
    problem: Problem | None = None

    def result(self) -> Written | Refusal:
        """Of a write to one record."""
        if self.outcome and self.outcome.written:
            return self.outcome.written
        return Refusal(self.problem or Problem("not_found", "the record no longer exists"))


class RecordEvent(Struct, frozen=True, array_like=True, gc=False):
    """A stored record on its way through the later components. It carries no text."""

    sr_id: str
    answer: Answer | None = None


class Context(Protocol):
    """What a component may do beside returning events."""

    node: Node
    component: str
    track: Track

    async def answer(self, answers: list[Answer]) -> None:
        """Replies to waiting callers. One that has gone is not an error."""

    async def park(self, event: WriteEvent, reason: str) -> None:
        """Keeps a refused write that nobody is waiting for."""
