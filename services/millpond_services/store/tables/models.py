"""Which model's vectors answer questions, and the steps of handing over to another."""

from itertools import islice

from msgspec import Struct

from millpond.bus.commit import Command, Question
from millpond_services.store.database import Txn
from millpond_services.store.part import Part
from millpond_services.store.tables.progress import PROGRESS
from millpond_services.store.tables.vectors import CHUNKS, MODELS, SERVING, VECTORS, find_model, serving_model
from millpond_services.writes import digest

_ROWS_AT_ONCE = 2000


class Serving(Question[str], frozen=True):
    """The version of the model that answers; empty until there are vectors."""


class Coverage(Struct, frozen=True, array_like=True):
    resume: bytes | None
    """The place to ask from next; None once every record is covered."""
    stuck: bool
    """Whether the record at that place has yet to get its new vectors."""


class CoverageFrom(Question[Coverage], frozen=True):
    """Looks, from a place on, for a record that has vectors of the serving model and still awaits `version`'s."""

    version: str
    place: bytes


class HandOver(Command[bool], frozen=True):
    """Makes `version` serve, and drops some vectors of other models. Yields whether any are left."""

    version: str


def serving(txn: Txn, _question: Serving) -> str:
    model = serving_model(txn)
    return model.version if model else ""


def coverage_from(txn: Txn, question: CoverageFrom) -> Coverage:
    old, new = serving_model(txn), find_model(txn, question.version)
    keys = (
        [key for key, _ in islice(VECTORS.scan(txn, old.prefix, old.prefix + question.place), _ROWS_AT_ONCE)]
        if old
        else []
    )
    for place in (key[4:] for key in keys):
        if new is None or VECTORS.get(txn, new.prefix + place) is None:
            row = PROGRESS.require(txn, place)
            # A record that the new model has failed is reported as failed, and must not hold up the rest.
            given_up = row.standing == "failed" and row.steps["embed"].version == question.version
            if not (row.hidden or given_up):
                return Coverage(place, stuck=True)
    return Coverage(keys[-1][4:] if len(keys) == _ROWS_AT_ONCE else None, stuck=False)


def hand_over(txn: Txn, command: HandOver) -> bool:
    if find_model(txn, command.version) is None:
        return False
    SERVING.put(txn, b"model", command.version)
    for key, model in list(MODELS.scan(txn)):
        if key != digest(command.version):
            rows = [row for row, _ in islice(VECTORS.scan(txn, model.prefix), _ROWS_AT_ONCE)]
            for row in rows:
                VECTORS.delete(txn, row)
                CHUNKS.delete(txn, row)
            if len(rows) == _ROWS_AT_ONCE:
                return True
            MODELS.delete(txn, key)
    return False


PART = Part(commands={HandOver: hand_over}, questions={Serving: serving, CoverageFrom: coverage_from})
