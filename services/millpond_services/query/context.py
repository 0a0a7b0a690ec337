"""`e_gather` `context`: the best records and their neighbours, as a block of text that fits a prompt."""

from dataclasses import dataclass
from datetime import datetime

from millpond import times
from millpond.errors import invalid
from millpond.wire.gather import Context, ContextBlock
from millpond.wire.plugins import Tokenize, Tokenized
from millpond.wire.properties import split_property
from millpond_services.api.call import Call
from millpond_services.query import filters, windows
from millpond_services.query.excerpts import opening
from millpond_services.query.find import Hit, rank
from millpond_services.store.tables import records

BYTES = "utf-8 bytes"
"""The count without a tokenizer. No tokenizer makes more tokens than there are bytes."""
_TOKENS_PER_LINE = 60
_MOST_HITS = 300
_SPEAKER_LABELS = ("speaker", "author", "sender", "from_name", "from", "role")


@dataclass
class _Line:
    sr_id: str
    words: str
    text: str
    group: tuple[str, str]
    order: tuple[int, int]


async def context(call: Call, request: Context) -> ContextBlock:
    if request.cursor:
        raise invalid("`cursor` does not apply to `context`; raise `max_tokens` for more")
    count = min(_MOST_HITS, max(request.page_size, request.max_tokens // _TOKENS_PER_LINE))
    ranking = await rank(call, request, count)
    degraded = ranking.question.degraded
    lines = _lines(call, request, ranking.hits, ranking.question.clock)
    costs, tokenizer = await _count_tokens(call, [line.text + "\n\n" for line in lines], degraded)
    chosen: dict[tuple[str, str], list[_Line]] = {}
    spent = 0
    for line, cost in zip(lines, costs, strict=True):
        if spent + cost <= request.max_tokens:
            chosen.setdefault(line.group, []).append(line)
            spent += cost
        elif not chosen:
            # The best record is worth more in part than lesser ones are whole.
            spent = await _shorten(call, line, cost, request.max_tokens, degraded)
            if spent:
                chosen[line.group] = [line]
    groups = [sorted(group, key=lambda line: line.order) for group in chosen.values()]
    return ContextBlock(
        text="\n\n".join("\n".join(line.text for line in group) for group in groups),
        tokens=spent,
        tokenizer=tokenizer,
        sr_ids=[line.sr_id for group in groups for line in group],
        degraded=sorted(set(degraded)),
        window=ranking.window,
    )


def _lines(call: Call, request: Context, hits: list[Hit], clock: windows.Clock) -> list[_Line]:
    """In the order in which they deserve room: each hit, and its neighbours a little after it. No text comes twice."""
    excerpts = {hit.place: hit.entry.excerpt for hit in hits}
    wanted: list[tuple[float, _Line]] = []
    interval = windows.requested_interval(request, clock)
    with call.views() as (txn, views):
        by_name = {view.name: view for view in views}
        allowed = {view.name: filters.allowed_for_find(txn, view, request, interval) for view in views}
        for position, hit in enumerate(hits):
            view = by_name[hit.lane]
            around = [
                (hit.doc, position),
                (view.before[hit.doc], 2 * position + 2.5),
                (view.after[hit.doc], 2 * position + 2.6),
            ]
            for doc, priority in around:
                if doc >= 0 and allowed[hit.lane][doc]:
                    record = records.RECORDS.require(txn, place := view.place(int(doc)))
                    words = excerpts.get(place) or opening(records.content_of(txn, place, record))
                    wanted.append((priority, _line(record, " ".join(words.split()), int(doc), clock)))
    distinct: dict[str, _Line] = {}
    for _, line in sorted(wanted, key=lambda each: each[0]):
        distinct.setdefault(line.words, line)
    return list(distinct.values())


def _line(record: records.Record, words: str, doc: int, clock: windows.Clock) -> _Line:
    said = (
        datetime.fromisoformat(record.occurred_at)
        if record.occurred_at
        else times.moment_at(record.ingested_at, clock.zone)
    )
    text = f"[{record.sr_id}] {said.date()}: {_speaker(words, record.properties)}{words}"
    return _Line(record.sr_id, words, text, (record.lane, record.thread or record.sr_id), (times.micros(said), doc))


def _speaker(words: str, properties: list[str]) -> str:
    """A prompt cannot use "I got the job" without knowing who said it."""
    values = {label.lower(): value for label, value in map(split_property, reversed(properties))}
    who = next((" ".join(values[label].split())[:80] for label in _SPEAKER_LABELS if label in values), None)
    return "" if who is None or words.lower().startswith(f"{who.lower()}:") else f"{who}: "


async def _count_tokens(call: Call, texts: list[str], degraded: list[str]) -> tuple[list[int], str]:
    name = call.node.config.profile.tokenizer
    if name in call.node.config.used_plugins and name:
        answers = await call.node.plugins[name].ask_each([Tokenize(text) for text in texts or [""]], Tokenized)
        if answers:
            return [answer.tokens for answer in answers[: len(texts)]], answers[0].tokenizer
        degraded.append(name)
    return [len(text.encode()) for text in texts], BYTES


async def _shorten(call: Call, line: _Line, cost: int, budget: int, degraded: list[str]) -> int:
    """Cuts the line to the budget and returns its cost; 0 if not even its citation and a few letters fit."""
    citation, words = line.text.removesuffix(line.words), line.words
    while cost > budget:
        words = words[: int(len(words) * min(0.8, budget / cost))]
        if len(words) < 8:
            return 0
        (cost,), _ = await _count_tokens(call, [f"{citation}{words}…\n\n"], degraded)
    line.text = f"{citation}{words}…"
    return cost
