"""Each record's vectors, kept apart by model. FAISS indexes are rebuilt from this table without running a model."""

from msgspec import Struct

from millpond.bus.commit import Command
from millpond_services.store.database import Table, Txn
from millpond_services.store.part import Part
from millpond_services.store.steps import Step
from millpond_services.store.tables import counters, lanes, progress
from millpond_services.store.tables.progress import Ticket
from millpond_services.writes import digest


class Model(Struct, frozen=True, array_like=True, gc=False):
    version: str
    """The `embed` component's version, which names the model."""
    number: int
    width: int

    @property
    def prefix(self) -> bytes:
        return self.number.to_bytes(4)


class Vectors(Struct, frozen=True, array_like=True, gc=False):
    version: str
    ends: list[int]
    rows: bytes


class SetVectors(Command[bool], frozen=True, gc=False):
    ticket: Ticket
    made: list[Vectors]
    """The ticket's model first; during a change of model, also the one that still answers."""


SERVING = Table("serving_model", str)
MODELS = Table("models", Model)
VECTORS = Table("vectors", bytes)
"""By model and place: a row for each chunk, as `millpond_services.vector_rows` packs it."""
CHUNKS = Table("chunk_ends", list[int])
"""By the same key, for records of more than one chunk."""


def find_model(txn: Txn, version: str) -> Model | None:
    return MODELS.get(txn, digest(version))


def serving_model(txn: Txn) -> Model | None:
    """The first model to have given vectors, until another is handed the work."""
    version = SERVING.get(txn, b"model")
    return find_model(txn, version) if version else None


def set_vectors(txn: Txn, command: SetVectors) -> bool:
    ticket, (new, *older) = command.ticket, command.made
    if (found := progress.awaited(txn, ticket)) is None:
        return True
    if (model := find_model(txn, new.version)) is None:
        model = Model(new.version, counters.take_next(txn, "models"), len(new.rows) // len(new.ends))
        MODELS.put(txn, digest(new.version), model)
        if serving_model(txn) is None:
            SERVING.put(txn, b"model", new.version)
    if not _keep(txn, model, found[0], new):
        reason = f"the encoder no longer gives {model.width} dimensions; change its `model` or `version`"
        return progress.settle(txn, *found, ticket.component, Step("failed", ticket.version, reason))
    for each in older:
        if old := find_model(txn, each.version):
            _keep(txn, old, found[0], each)
    return progress.finish(txn, *found, ticket)


def _keep(txn: Txn, model: Model, place: bytes, vectors: Vectors) -> bool:
    if len(vectors.rows) != model.width * len(vectors.ends):
        return False
    key = model.prefix + place
    VECTORS.put_last(txn, key, vectors.rows)
    if len(vectors.ends) > 1:
        CHUNKS.put(txn, key, vectors.ends)
    else:
        CHUNKS.delete(txn, key)
    lanes.touch(txn, VECTORS.name, place)
    return True


def drop(txn: Txn, place: bytes) -> None:
    for _, model in MODELS.scan(txn):
        VECTORS.delete(txn, model.prefix + place)
        CHUNKS.delete(txn, model.prefix + place)
    lanes.touch(txn, VECTORS.name, place)


PART = Part([SERVING, MODELS, VECTORS, CHUNKS], {SetVectors: set_vectors})
