"""Returns the dates, times and ranges that the text mentions."""

import os
import time
from datetime import UTC, timedelta, timezone, tzinfo
from pathlib import Path
from typing import Literal

import arrow
import msgspec
from aiohttp import web
from msgspec import Struct
from py_mini_racer import MiniRacer

from millpond import times
from millpond.config.plugins import Plugin
from millpond.errors import SetupError
from millpond.passages import cut, passage_ends
from millpond.wire.plugins import Extract, Extracted, Extraction, Urgency
from millpond_plugins.host import plugin_application

_HERE = Path(__file__).parent
_PIECE_CHARS = 4096


class _Part(Struct):
    fields: tuple[int, int, int, int, int]
    grain: Literal["minute", "hour", "day", "month", "year"]
    stated: bool
    offset: int | None

    def edges(self, zone: tzinfo) -> tuple[str, str]:
        zone = zone if self.offset is None else timezone(timedelta(minutes=self.offset))
        start, end = arrow.Arrow(*self.fields, tzinfo=zone).span(self.grain, bounds="[]")
        timed = self.grain in ("minute", "hour")
        return (start.isoformat(), end.isoformat()) if timed else (start.date().isoformat(), end.date().isoformat())


class _Found(Struct):
    text: str
    start: _Part
    end: _Part | None


def _extraction(found: _Found, item: Extract) -> Extraction:
    if not (item.reference_time or found.start.stated):
        return Extraction("date", found.text)
    zone = times.read_zone(item.timezone)
    start, end = found.start.edges(zone)[0], (found.end or found.start).edges(zone)[1]
    return Extraction("date", found.text, start, end, "range" if found.end else found.start.grain)


def application(_plugin: Plugin) -> web.Application:
    bundle = _HERE / "chrono-node.bundle.js"
    if not bundle.exists():
        raise SetupError("chrono-node is not bundled; run `make setup`")
    os.environ["TZ"] = "UTC"
    time.tzset()
    engine = MiniRacer()
    engine.eval(bundle.read_text(encoding="utf-8") + (_HERE / "dates.js").read_text(encoding="utf-8"))

    async def extract(items: list[Extract], _urgency: Urgency) -> list[Extracted]:
        pieces = [
            (i, piece)
            for i, item in enumerate(items)
            for piece in cut(item.text, passage_ends(item.text, _PIECE_CHARS))
        ]
        walls = [
            times.wall_micros(times.read_moment(i.reference_time, UTC, "reference_time")) // 1000
            if i.reference_time
            else 0
            for i in items
        ]
        request = msgspec.json.encode([(piece, walls[index]) for index, piece in pieces]).decode()
        answer = await engine.eval_cancelable(f"read({msgspec.json.encode(request).decode()})")
        results = [Extracted([]) for _ in items]
        for (index, _), found in zip(pieces, msgspec.json.decode(str(answer), type=list[list[_Found]]), strict=True):
            results[index].eps.extend(_extraction(each, items[index]) for each in found)
        return results

    return plugin_application(Extract, extract)
