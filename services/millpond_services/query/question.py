"""Reads a question once, for every lane: its terms, its vector and its dates."""

import asyncio
import contextlib
import re
from collections.abc import AsyncIterator
from dataclasses import dataclass, field

from millpond import times
from millpond.config.plugins import Encoding
from millpond.errors import MillpondError, invalid
from millpond.wire.common import Span
from millpond.wire.plugins import Extract, Extracted
from millpond.words import FUNCTION_WORDS, terms, words
from millpond_services.api.engine import Engine
from millpond_services.encoders import embed_question
from millpond_services.node import Node
from millpond_services.query.windows import Clock
from millpond_services.spans import read_spans
from millpond_services.store.tables.vectors import Model
from millpond_services.vector_rows import Vector

_MOST_TERMS = 128
_ASKS_WHEN = re.compile(
    r"\b(when|how long|(what|which) (time|date|day|week|month|year)|how many (day|week|month|year)s)\b", re.I
)


@dataclass
class Question:
    text: str
    clock: Clock
    terms: list[str]
    """Of its telling words and their lemmas; of all its words if none is telling."""
    identifiers: list[str]
    """The terms that look like codes: letters and digits together."""
    asks_when: bool
    model: Model | None = None
    vector: Vector | None = None
    spans: list[Span] = field(default_factory=list)
    degraded: list[str] = field(default_factory=list)
    """The plugins that it was read without."""


def _is_identifier(word: str) -> bool:
    digits = sum(map(str.isdigit, word))
    return len(word) >= 5 and digits >= 2 and digits < len(word) and not times.is_calendar_date(word)


def plain_question(text: str, clock: Clock) -> Question:
    if text.isspace():
        raise invalid("`query` is blank; send some words")
    found = words(text)
    telling = [term for word, term in found if word not in FUNCTION_WORDS] or [term for _, term in found]
    identifiers = list(dict.fromkeys(term for word, term in found if _is_identifier(word)))
    return Question(text, clock, list(dict.fromkeys(telling))[:_MOST_TERMS], identifiers, bool(_ASKS_WHEN.search(text)))


@contextlib.asynccontextmanager
async def reading(engine: Engine, text: str, clock: Clock) -> AsyncIterator[Question]:
    """Within the block the question has its terms, while plugins are at work; after it, its vector and dates too."""
    question, node = plain_question(text, clock), engine.node
    tasks = [asyncio.create_task(add_vector(engine, question))]
    try:
        # The encoder takes longest, and its request needs two turns of the loop to get out.
        for _ in range(2):
            await asyncio.sleep(0)
        tasks.append(asyncio.create_task(add_dates(node, question)))
        await add_lemmas(node, question)
        yield question
        for task in tasks:
            await task
    finally:
        for task in tasks:
            task.cancel()
    question.degraded.sort()


async def add_vector(engine: Engine, question: Question) -> None:
    if (name := engine.node.config.encoder) is None:
        return
    client, configured = engine.node.plugins[name], engine.node.config.plan["embed"]
    models, changing = engine.models()
    for model in models:
        vector = await embed_question(client, Encoding.of(model.version), question.text)
        if vector is not None and len(vector) == model.width:
            question.model, question.vector = model, vector
            break
    lacking = question.model is None if models else not await client.seems_up()
    partial = (question.model is None or question.model.version == configured) and changing
    if lacking or partial:
        question.degraded.append(name)


async def add_dates(node: Node, question: Question) -> None:
    if name := node.config.profile.date_reader:
        clock = question.clock
        request = Extract(question.text, clock.now.isoformat(), clock.zone_name, question=True)
        answer = await node.plugins[name].ask(request, Extracted)
        try:
            question.spans = list(read_spans(answer.eps, clock.zone)) if answer else []
        except MillpondError:
            answer = None
        if answer is None:
            question.degraded.append(name)


async def add_lemmas(node: Node, question: Question) -> None:
    if name := node.config.profile.lemmatizer:
        answer = await node.plugins[name].ask(Extract(question.text), Extracted)
        if answer is None:
            question.degraded.append(name)
            return
        lemmas = " ".join(value for each in answer.eps if (value := str(each.value)) not in FUNCTION_WORDS)
        question.terms = list(dict.fromkeys([*question.terms, *terms(lemmas)]))[:_MOST_TERMS]
