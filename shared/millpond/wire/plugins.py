"""What the engine and its plugins say to each other over HTTP."""

from typing import Literal

from msgspec import UNSET, Struct, UnsetType

Urgency = Literal["question", "express", "main", "sweep"]
URGENCY_HEADER = "Millpond-Urgency"
"""Tells a plugin that queues its work who is waiting; the values above run from most to least urgent."""


class Health(Struct, frozen=True):
    batch: bool = False


class Batch[T](Struct, frozen=True):
    items: list[T]


class BatchReply[T](Struct, frozen=True):
    results: list[T]


class Extract(Struct, frozen=True):
    text: str
    reference_time: str | None = None
    timezone: str = "UTC"
    question: bool | UnsetType = UNSET
    """Set when the text is a query, whose dates more likely lie in the past."""


class Extraction(Struct, frozen=True, omit_defaults=True, gc=False):
    label: str
    value: str | int | float | bool
    start: str | None = None
    end: str | None = None
    grain: str | None = None


class Extracted(Struct, frozen=True):
    eps: list[Extraction]


class Embed(Struct, frozen=True, omit_defaults=True):
    text: str
    kind: Literal["passage", "question"] = "passage"
    model: str | None = None
    prefix: str | None = None
    """Put before each chunk, in place of the one that the model is known to want."""


class Embedded(Struct, frozen=True):
    """One unit vector for each chunk of the text."""

    ends: list[int]
    """Where each chunk ends, in characters; the next starts there."""
    vectors: bytes
    """Little-endian 16-bit floats, chunk after chunk; base64 in JSON."""
    model: str | None = None


class Rerank(Struct, frozen=True):
    query: str
    texts: list[str]


class Reranked(Struct, frozen=True):
    scores: list[float]


class Tokenize(Struct, frozen=True):
    text: str


class Tokenized(Struct, frozen=True):
    tokens: int
    tokenizer: str
