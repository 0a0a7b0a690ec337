"""Keeps of the text that mail quotes only what its thread does not say already, whichever mail arrives first."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from millpond.bus.commit import Stores
from millpond.wire.ingest import NewRecord
from millpond_services.capture.processors.quotes import QUOTED, frame_lines
from millpond_services.store.tables.capture_work import Job
from millpond_services.store.tables.mail_threads import Said, ThreadTexts, message_id
from millpond_services.writes import Edit, SetDeleted, Write

type Mail = tuple[Job, list[NewRecord]]

_WORD = re.compile(r"\w+")
_RUN = 4
"""So many words in a row count as the same text, however the lines were wrapped."""


def _words(line: str) -> list[str]:
    return _WORD.findall(line.casefold())


def _runs(words: list[str]) -> Iterator[int]:
    return map(hash, zip(*(words[start:] for start in range(_RUN)), strict=False))


class Known:
    def __init__(self) -> None:
        self._runs: set[int] = set()
        self._lines: set[tuple[str, ...]] = {()}

    def add(self, text: str) -> None:
        self._lines.update(tuple(_words(line)) for line in text.split("\n"))
        self._runs.update(_runs(_words(text)))

    def news_in(self, quote: str) -> str:
        """Its lines that hold anything else, each under the lines that say whose mail it stands in."""
        lines = quote.split("\n")
        words, frames = list(map(_words, lines)), frame_lines(lines)
        every = [word for line in words for word in line]
        covered = bytearray(len(every))
        for start, run in enumerate(_runs(every)):
            if run in self._runs:
                covered[start : start + _RUN] = b"\1" * _RUN
        kept: list[str] = []
        heading: list[str] = []
        end = 0
        for number, (line, own) in enumerate(zip(lines, words, strict=True)):
            end += len(own)
            if number in frames:
                heading.append(line)
            elif tuple(own) not in self._lines and not all(covered[end - len(own) : end]):
                kept += [*heading, line]
                heading = []
            elif own:
                heading = []
            elif kept and kept[-1] and not heading:
                kept.append("")
        return "\n".join(kept).strip()


def _is_quote(record: NewRecord) -> bool:
    return QUOTED in (record.properties or ())


async def drop_repeats(stores: Stores, mails: list[Mail]) -> list[Write]:
    """Cuts down each mail's list of records, and returns the writes that cut down the quotes stored before."""
    threads: dict[tuple[str, str], list[list[NewRecord]]] = defaultdict(list)
    for job, records in mails:
        threads[job.row.lane, records[0].thread or ""].append(records)
    asked = [(*name, any(_is_quote(each) for mail in some for each in mail)) for name, some in threads.items()]
    stored: list[list[Said]] = []
    while len(stored) < len(asked):
        stored += await stores.ask(ThreadTexts(asked[len(stored) :]), list[list[Said]])
    # A mail whose file has moved is a new capture, and its old one is about to be deleted.
    again = {name for job, records in mails for name in (job.source_id, message_id(records[0].properties)) if name}

    def sift() -> Iterator[Write]:
        for (lane, thread, quotes), said in zip(asked, stored, strict=True):
            if quotes or said:
                others = [each for each in said if again.isdisjoint((each.source_id, each.message_id))]
                yield from _sift(lane, threads[lane, thread], others)

    return await asyncio.to_thread(list, sift())


def _sift(lane: str, mails: list[list[NewRecord]], stored: list[Said]) -> Iterator[Write]:
    """A stored quote gives way only to a mail's own words, so two quotes never remove each other."""
    known = Known()
    for text in [each.content for mail in mails for each in mail if not _is_quote(each)]:
        known.add(text)
    for each in stored:
        if each.fence and (news := known.news_in(each.content)) != each.content:
            edit = Edit(lane, each.sr_id, news, expected_version=each.version, fence=each.fence)
            yield edit if news else SetDeleted(True, [each.sr_id], fence=each.fence)
    for each in stored:
        known.add(each.content)
    for mail in mails:
        quotes = [each for each in mail if _is_quote(each)]
        mail[:] = [each for each in mail if not _is_quote(each)]
        for quote in quotes:
            if news := known.news_in(quote.content):
                mail.append(replace(quote, content=news))
                known.add(quote.content)
