"""`e_timeline`: records in the order of their ingest time or of the time that they are about."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Callable

import numpy as np

from millpond import times
from millpond.wire.common import Entry, Page, Window
from millpond.wire.gather import Timeline, TimelineFind, TimelineTraverse
from millpond.words import FUNCTION_WORDS, stem, words
from millpond_services.api.call import Call
from millpond_services.query import filters, windows
from millpond_services.query.arrays import Mask, distinct, mask_of
from millpond_services.query.cursors import read_cursor
from millpond_services.query.excerpts import excerpt
from millpond_services.query.keywords import Matches
from millpond_services.query.listing import Members, Stop, list_page
from millpond_services.query.question import Question, add_dates, add_lemmas, add_vector, plain_question
from millpond_services.query.related import Origin, kinship
from millpond_services.query.sets import require_match
from millpond_services.query.views import LaneView
from millpond_services.store.database import Txn
from millpond_services.store.tables import postings

# Words that ask for a stretch of time rather than name a topic, as in "what did we discuss in May".
_NO_TOPIC = frozenset(
    map(
        stem,
        """anything everything something thing happen discuss discussion talk say said tell told mention speak spoke
        chat conversation go went show list note record memory remember since between earlier later""".split(),  # noqa: SIM905
    )
)
_NEAREST = 200
_CLOSE_ENOUGH = 0.3
_CLOSE_TO_BEST = 0.15
_SHARE_OF_BEST = 0.3

type Belongs = Callable[[Txn, LaneView, Mask], Mask]


class _Reading:
    """A timeline request's clock and window."""

    def __init__(self, call: Call, request: Timeline) -> None:
        self.stop = read_cursor(request, Stop)
        self.clock = windows.Clock.of(request, call.node.config.settings.timezone, self.stop.now if self.stop else None)
        self.interval = windows.requested_interval(request, self.clock)
        self.question = plain_question(request.query, self.clock) if request.query else None
        self.degraded = self.question.degraded if self.question else []
        self.topic: list[str] = []

    async def read_query(self, call: Call) -> _Reading:
        if self.question and self.interval is None:
            await add_dates(call.node, self.question)
            if self.question.spans:
                self.interval = _window_of(self.question)
        return self


def _window_of(question: Question) -> windows.Interval:
    interval = windows.covering_interval(question.spans, question.clock)
    start, end, span = interval.shown.start, interval.shown.end, question.spans[0]
    opened = re.search(rf"\b(since|after|before|until|till)\s+(the\s+)?{re.escape(span.text)}", question.text, re.I)
    if opened is None or len(question.spans) > 1:
        return interval
    edges = {"since": (start, None), "after": (end, None), "before": (None, start)}.get(opened[1].lower(), (None, end))
    return windows.span_interval(*edges, opened[0], question.clock)


async def list_records(call: Call, request: Timeline) -> Page:
    return _page(call, request, await _Reading(call, request).read_query(call))


async def intersect(call: Call, request: Timeline) -> Page:
    require_match(request)
    return await list_records(call, request)


async def traverse(call: Call, request: TimelineTraverse) -> Page:
    reading = await _Reading(call, request).read_query(call)
    origin = Origin.of(call, request.sr_id)
    return _page(call, request, reading, lambda txn, view, _: kinship(txn, view, origin) > 0, origin.record.lane)


async def find(call: Call, request: TimelineFind) -> Page:
    """The records about the query's topic: those that hold enough of its words, or are close to it in meaning."""
    reading = await _Reading(call, request).read_query(call)
    text = request.query
    for span in reading.question.spans if reading.question else ():
        text = re.sub(re.escape(span.text), " ", text, flags=re.I)
    topical = [term for word, term in words(text) if word not in FUNCTION_WORDS and term not in _NO_TOPIC]
    topic = plain_question(text if topical else request.query, reading.clock)
    has_topic = bool(topical) or reading.interval is None
    if has_topic:
        topic.degraded = reading.degraded
        await asyncio.gather(add_vector(call.engine, topic), add_lemmas(call.node, topic))
        reading.topic = topic.terms = [term for term in topic.terms if term not in _NO_TOPIC] or topic.terms

    def belongs(txn: Txn, view: LaneView, allowed: Mask) -> Mask:
        allowed = allowed if request.include_superseded else allowed & view.current
        return _about(txn, view, topic, allowed) if has_topic else allowed

    return _page(call, request, reading, belongs)


def _about(txn: Txn, view: LaneView, topic: Question, allowed: Mask) -> Mask:
    matches = Matches(txn, view, topic.terms, postings.WORD, postings.TAG, postings.VALUE)
    term, doc = np.divmod(distinct(matches.term * view.size + matches.doc), max(1, view.size))
    held = np.bincount(doc, matches.rarity[term], view.size) * allowed
    about: Mask = held > _SHARE_OF_BEST * held.max(initial=0)
    if topic.model and topic.vector is not None:
        index = view.vectors(txn, topic.model)
        docs = index.nearest(txn, topic.vector, (allowed, _NEAREST))
        cosines = index.cosines(txn, topic.vector, docs)[0]
        best = float(cosines.max(initial=0))
        about |= mask_of(view.size, docs[cosines >= max(_CLOSE_ENOUGH, best - _CLOSE_TO_BEST)])
    return about


def _page(
    call: Call, request: Timeline, reading: _Reading, belongs: Belongs | None = None, lane: str | None = None
) -> Page:
    interval, zone = reading.interval, reading.clock.zone
    by_content = request.order_by.startswith("content")
    listed: dict[LaneView, dict[int, Entry]] = defaultdict(dict)

    def describe(entry: Entry, view: LaneView, doc: int, content: str) -> None:
        listed[view][doc] = entry
        if reading.topic and entry.truncated:
            entry.excerpt = excerpt(content, dict.fromkeys(reading.topic, 1.0), [], np.zeros(0))

    with call.views(lane) as (txn, views):
        members = []
        for view in views:
            mask, ranks = filters.select(txn, view, request, view.live), view.ingested
            if by_content:
                ranks, inside = windows.content_times(view, interval, request.time_field, zone)
                mask = mask & inside
            elif interval:
                mask = mask & interval.holds(ranks)
            members.append(Members(view, mask & belongs(txn, view, mask) if belongs else mask, ranks))
        descending, now = request.order_by.endswith("desc"), reading.clock.now.isoformat()
        entries, cursor = list_page(
            txn, request, members, reading.stop, descending=descending, now=now, describe=describe
        )
        for each in members:
            docs = np.array(sorted(listed[each.view]), np.intp)
            placed = (
                each.ranks[docs] if by_content else windows.content_times_of(each.view, docs, request.time_field, zone)
            )
            for doc, instant in zip(docs.tolist(), placed.tolist(), strict=True):
                listed[each.view][doc].content_time = times.moment_at(instant, zone).isoformat()
    window = interval.shown if interval else Window(None, None, reading.clock.zone_name)
    return Page(srs=entries, next_cursor=cursor, degraded=sorted(reading.degraded), window=window)
