"""`rerank: true`: a cross-encoder reads the question beside each of the best few excerpts."""

from millpond.wire.common import Entry
from millpond.wire.plugins import Rerank, Reranked
from millpond_services.node import Node
from millpond_services.query.question import Question

RERANK_BATCH = 40


async def rerank(node: Node, question: Question, entries: list[Entry]) -> None:
    """Adds the `rerank` signal to the entries' scores. It is never negative, so they stay ahead of those not read."""
    if not entries:
        return
    name = node.config.profile.encoder
    request = Rerank(question.text, [entry.excerpt or "" for entry in entries])
    answer = await node.plugins[name].ask_route("rerank", request, Reranked) if node.config.encoder else None
    if answer is None or len(answer.scores) != len(entries):
        question.degraded = sorted({*question.degraded, name})
        return
    lowest = min(answer.scores)
    for entry, score in zip(entries, answer.scores, strict=True):
        part = round(node.config.profile.weights["rerank"] * (score - lowest), 6)
        entry.score = round((entry.score or 0) + part, 6)
        if entry.explain:
            entry.explain["rerank"] = part
