"""`e_gather` `find`: one weighted sum of signals over a pool of candidates."""

from dataclasses import dataclass

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from millpond.wire.common import Entry, Page, Window
from millpond.wire.gather import Find
from millpond_services.api.call import Call
from millpond_services.query import filters, windows
from millpond_services.query.arrays import Scores
from millpond_services.query.cursors import read_cursor, write_cursor
from millpond_services.query.entries import with_excerpt
from millpond_services.query.excerpts import EXCERPT_CHARS, excerpt
from millpond_services.query.question import Question, reading
from millpond_services.query.rerank import RERANK_BATCH, passage, rerank
from millpond_services.query.signals import Candidates, Wording, measure, recency, weighed_signals
from millpond_services.query.views import LaneView
from millpond_services.store.database import Txn
from millpond_services.store.tables import records, vectors

DEPTH = 50
"""How many candidates each index offers at least."""
MOST_RESULTS = 10_000


class _Seen(Struct, frozen=True, array_like=True):
    """A cursor lists what earlier pages held, so no write in between can make a record repeat or go missing."""

    now: str
    places: bytes


@dataclass
class Hit:
    place: bytes
    doc: int
    lane: str
    entry: Entry


@dataclass
class Ranking:
    hits: list[Hit]
    more: bool
    question: Question
    window: Window | None


async def find(call: Call, request: Find) -> Page:
    seen = read_cursor(request, _Seen)
    ranking = await rank(call, request, request.page_size, seen)
    places = (seen.places if seen else b"") + b"".join(hit.place for hit in ranking.hits)
    more = ranking.more and len(places) < 8 * MOST_RESULTS
    return Page(
        srs=[hit.entry for hit in ranking.hits],
        next_cursor=write_cursor(request, _Seen(ranking.question.clock.now.isoformat(), places)) if more else None,
        degraded=ranking.question.degraded,
        window=ranking.window,
    )


async def rank(call: Call, request: Find, count: int, seen: _Seen | None = None) -> Ranking:
    config = call.node.config
    clock = windows.Clock.of(request, config.settings.timezone, seen.now if seen else None)
    interval = windows.requested_interval(request, clock)
    shown = np.frombuffer(seen.places if seen else b"", ">u8")
    wanted = max(count, RERANK_BATCH - len(shown)) if request.rerank else count

    def look_up(txn: Txn, view: LaneView) -> Wording:
        allowed = filters.allowed_for_find(txn, view, request, interval)
        return Wording(txn, view, question, allowed, max(DEPTH, len(shown) + wanted + 1))

    async with reading(call.engine, request.query, clock) as question:
        with call.views() as (txn, views):
            early = {(view, view.revision): look_up(txn, view) for view in views}
    with call.views() as (txn, views):
        pools = [measure(txn, early.get((view, view.revision)) or look_up(txn, view), question) for view in views]
        hits, total = _best_hits(txn, pools, question, request, config.profile.weights, shown, wanted)
        judged = hits[: max(0, RERANK_BATCH - len(shown))] if request.rerank else []
        by_name = {view.name: view for view in views}
        passages = [passage(txn, by_name[hit.lane], hit.doc, hit.entry, question) for hit in judged]
    if judged:
        await rerank(call.node, question, [hit.entry for hit in judged], passages)
        hits.sort(key=lambda hit: -(hit.entry.score or 0))
    return Ranking(hits[:count], total > count, question, interval.shown if interval else None)


def _best_hits(
    txn: Txn,
    pools: list[Candidates],
    question: Question,
    request: Find,
    weights: dict[str, float],
    shown: NDArray[np.uint64],
    count: int,
) -> tuple[list[Hit], int]:
    pools = [pool for pool in pools if len(pool.docs)]
    if not pools:
        return [], 0
    weighed = weighed_signals(pools, weights)
    parts, scores = dict(zip(pools[0].signals, weighed, strict=True)), weighed.sum(axis=0)
    if request.prefer_recent:
        parts["recency"] = weights["recency"] * recency(pools, scores)
        scores += parts["recency"]
    docs = np.concatenate([pool.docs for pool in pools])
    owner = np.repeat(np.arange(len(pools)), [len(pool.docs) for pool in pools])
    order = np.lexsort((-docs, -scores))
    if len(shown):
        places = np.array([pool.view.number << 32 for pool in pools])[owner] + docs
        order = order[~np.isin(places[order], shown.astype(np.int64))]
    hits = []
    first = order[:count]
    for at, pool, doc, score in zip(
        *(each.tolist() for each in (first, owner[first], docs[first], scores[first])), strict=True
    ):
        hit = _hit(txn, pools[pool], doc, question)
        hit.entry.score = round(score, 6)
        if request.explain:
            hit.entry.explain = {name: round(float(part[at]), 6) for name, part in parts.items()}
        hits.append(hit)
    return hits, len(order)


def _hit(txn: Txn, pool: Candidates, doc: int, question: Question) -> Hit:
    place = pool.view.place(doc)
    record = records.RECORDS.require(txn, place)
    shown = content = records.content_of(txn, place, record)
    if len(content) > EXCERPT_CHARS:
        ends = [len(content)]
        cosines: Scores = np.zeros(0)
        if question.model and question.vector is not None:
            ends = vectors.CHUNKS.get(txn, question.model.prefix + place) or ends
            cosines = pool.view.vectors(txn, question.model).chunk_cosines(txn, question.vector, doc)
        shown = excerpt(content, pool.rarity, ends, cosines)
    return Hit(place, doc, record.lane, with_excerpt(record, content, shown))
