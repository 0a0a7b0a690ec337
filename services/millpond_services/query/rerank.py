"""`rerank: true`: a cross-encoder reads the question beside each of the best few records."""

import math

from millpond import times
from millpond.wire.common import Entry
from millpond.wire.plugins import Rerank, Reranked
from millpond_services.node import Node
from millpond_services.query.question import Question
from millpond_services.query.views import LaneView
from millpond_services.store.database import Txn
from millpond_services.store.tables import records

RERANK_BATCH = 40
_LEAD_IN_CHARS = 200
_RANK_OFFSET = 3


def passage(txn: Txn, view: LaneView, doc: int, entry: Entry, question: Question) -> str:
    """The excerpt after the end of the message before it, without which a reply can mean little."""
    text = entry.excerpt or ""
    if view.before[doc] >= 0 and not entry.truncated:
        place = view.place(int(view.before[doc]))
        text = f"{records.content_of(txn, place, records.RECORDS.require(txn, place))[-_LEAD_IN_CHARS:]} {text}"
    if question.spans and entry.occurred_at:
        text = f"{times.read_moment(entry.occurred_at, question.clock.zone, 'occurred_at'):%d %B %Y}: {text}"
    return text


async def rerank(node: Node, question: Question, entries: list[Entry], passages: list[str]) -> None:
    """Adds the `rerank` signal to the entries' scores. It is never negative, so they stay ahead of those not read.

    It goes by the cross-encoder's order rather than its scores, whose scale differs from model to model.
    """
    name = node.config.profile.encoder
    request = Rerank(question.text, passages)
    answer = await node.plugins[name].ask_route("rerank", request, Reranked) if node.config.encoder else None
    if answer is None or len(answer.scores) != len(entries):
        question.degraded = sorted({*question.degraded, name})
        return
    for rank, at in enumerate(sorted(range(len(entries)), key=lambda at: -answer.scores[at])):
        signal = math.log((_RANK_OFFSET + RERANK_BATCH) / (_RANK_OFFSET + rank))
        entry, part = entries[at], round(node.config.profile.weights["rerank"] * signal, 6)
        entry.score = round((entry.score or 0) + part, 6)
        if entry.explain:
            entry.explain["rerank"] = part
