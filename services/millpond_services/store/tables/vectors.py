"""Each record's vectors, kept apart by model. FAISS indexes are rebuilt from this table without running a model."""

from msgspec import Struct

from millpond.bus.commit import Command
from millpond_services.store.database import Table, Txn
from millpond_services.store.part import Part
from millpond_services.store.tables import counters, lanes, progress
from millpond_services.store.tables.progress import Step, Ticket
from millpond_services.writes import digest


class Model(Struct, frozen=True, array_like=True, gc=False):
    version: str
    """The `embed` component's version, which names the model."""
    number: int
    width: int

    @property
    def prefix(self) -> bytes:
        return self.number.to_bytes(4)


class SetVectors(Command[bool], frozen=True, gc=False):
    ticket: Ticket
    ends: list[int]
    vectors: bytes


MODELS = Table("models", Model)
VECTORS = Table("vectors", bytes)
"""By model and place: a row of 16-bit floats for each chunk."""
CHUNKS = Table("chunk_ends", list[int])
"""By the same key, for records of more than one chunk."""


def find_model(txn: Txn, version: str) -> Model | None:
    return MODELS.get(txn, digest(version))


def set_vectors(txn: Txn, command: SetVectors) -> bool:
    ticket = command.ticket
    if (found := progress.awaited(txn, ticket)) is None:
        return True
    width = len(command.vectors) // 2 // len(command.ends)
    if (model := find_model(txn, ticket.version)) is None:
        model = Model(ticket.version, counters.take_next(txn, "models"), width)
        MODELS.put(txn, digest(ticket.version), model)
    if width != model.width:
        reason = f"the encoder gave {width} dimensions where it gave {model.width} before; change its `version`"
        return progress.settle(txn, *found, ticket.component, Step("failed", ticket.version, reason))
    key = model.prefix + found[0]
    VECTORS.put(txn, key, command.vectors)
    if len(command.ends) > 1:
        CHUNKS.put(txn, key, command.ends)
    else:
        CHUNKS.delete(txn, key)
    lanes.touch(txn, VECTORS.name, found[0])
    return progress.finish(txn, *found, ticket)


def drop(txn: Txn, place: bytes) -> None:
    for _, model in MODELS.scan(txn):
        VECTORS.delete(txn, model.prefix + place)
        CHUNKS.delete(txn, model.prefix + place)
    lanes.touch(txn, VECTORS.name, place)


PART = Part([MODELS, VECTORS, CHUNKS], {SetVectors: set_vectors})
