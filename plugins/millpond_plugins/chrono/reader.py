"""Reads the dates in texts. The rules work on the wall clock; zones are applied here."""

import string
from collections.abc import AsyncIterator
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from typing import NamedTuple

import msgspec
from msgspec import Struct
from py_mini_racer import DEFAULT_V8_FLAGS, MiniRacer, init_mini_racer

from millpond import times
from millpond.logs import log
from millpond.wire.plugins import Extract, Extracted, Extraction
from millpond_plugins.chrono.script import script
from millpond_plugins.host import Turns

_PIECE_CHARS = 2048
"""chrono-node is slower than linear in a text's length."""
_MARGIN_CHARS = 256
"""Read on both sides of a piece, so that a cut parts no date from itself or from its verb."""
_CALL_CHARS = 8192
"""How much one call into V8 reads; a question waits for one such call of each running request."""
_MINUTES_IN_DAY = 1440
_V8_FLAGS = (*DEFAULT_V8_FLAGS, "--no-compilation-cache", "--max-semi-space-size=4")
"""Each call is a script that holds its texts. V8 would keep them, and grow by hundreds of megabytes in an import."""

_KEPT = {**{ord(c): ord(c.lower()) for c in string.ascii_letters}, **{ord(c): ord("0") for c in string.digits}}
_TO_WORDS = bytes(_KEPT.get(byte, ord(" ")) for byte in range(256))


class _Piece(NamedTuple):
    left: str
    text: str
    right: str
    wall_millis: int | None
    question: bool


class _Found(Struct, array_like=True, frozen=True, gc=False):
    label: str
    text: str
    grain: str | None = None
    start: float = 0
    end: float = 0
    timed: bool = False
    elapsed: bool = False
    """Counted in hours or minutes from the reference time, and so in that time's offset."""
    zone: str | int | None = None
    """As written in the text: a name, or minutes east of UTC."""


_ANSWER = msgspec.json.Decoder(list[list[_Found] | None])


def _reference(item: Extract) -> datetime | None:
    if not item.reference_time:
        return None
    return times.read_moment(item.reference_time, times.read_zone(item.timezone), "reference_time")


def _wall_millis(item: Extract) -> int | None:
    reference = _reference(item)
    return times.wall_micros(reference) // 1000 if reference else None


def _zone(found: _Found, item: Extract) -> tzinfo:
    if isinstance(found.zone, int) and abs(found.zone) < _MINUTES_IN_DAY:
        return timezone(timedelta(minutes=found.zone))
    return times.read_zone(found.zone if isinstance(found.zone, str) else item.timezone)


def _extraction(found: _Found, item: Extract) -> Extraction:
    if found.grain is None:
        return Extraction(found.label, found.text)
    start, end = times.moment_at(int(found.start) * 1000), times.moment_at(int(found.end) * 1000)
    if not found.timed:
        return Extraction(found.label, found.text, start.date().isoformat(), end.date().isoformat(), found.grain)
    zone = written_in = _zone(found, item)
    if found.elapsed and (reference := _reference(item)):
        written_in = timezone(reference.utcoffset() or timedelta())
    # Through UTC, a time that daylight saving skips becomes a real one, and an hour lasts an hour.
    first, last = (wall.replace(tzinfo=written_in).astimezone(UTC) for wall in (start, end))
    if found.grain != "range" or last <= first:
        last = first + (end - start)
    edges = first.astimezone(zone).isoformat(), last.astimezone(zone).isoformat()
    return Extraction(found.label, found.text, *edges, found.grain)


class DateReader:
    """Its results never depend on the host's zone or clock. Make it in the loop that uses it."""

    def __init__(self) -> None:
        init_mini_racer(flags=_V8_FLAGS, ignore_duplicate_init=True)
        self._engine = MiniRacer()
        self._engine.eval(script())
        self._cues = frozenset(str(self._engine.eval("CUES.join(' ')")).encode().split())

    def close(self) -> None:
        self._engine.close()

    async def read(self, items: list[Extract]) -> list[Extracted]:
        """Takes linear time, and lets other calls in as it goes. Raises `invalid` for a bad time or zone."""
        results = [Extracted([]) for _ in items]
        async for call in self._calls(items):
            pieces = msgspec.json.encode([piece for _, piece in call]).decode()
            answer = await self._engine.eval_cancelable(f"read({pieces})")
            for (index, _), found in zip(call, _ANSWER.decode(str(answer)), strict=True):
                if found is None:
                    log.warning("date_rule_failed")
                results[index].eps.extend(_extraction(each, items[index]) for each in found or ())
        return results

    async def _calls(self, items: list[Extract]) -> AsyncIterator[list[tuple[int, _Piece]]]:
        call: list[tuple[int, _Piece]] = []
        chars = 0
        turns = Turns()
        for index, item in enumerate(items):
            for start in range(0, len(item.text), _PIECE_CHARS):
                end = start + _PIECE_CHARS
                left, right = item.text[max(0, start - _MARGIN_CHARS) : start], item.text[end : end + _MARGIN_CHARS]
                text = item.text[start:end]
                if self._may_hold_a_date(left + text + right):
                    call.append((index, _Piece(left, text, right, _wall_millis(item), item.question is True)))
                    chars += len(text)
                if chars >= _CALL_CHARS:
                    yield call
                    call, chars = [], 0
                await turns.after(text)
        if call:
            yield call

    def _may_hold_a_date(self, text: str) -> bool:
        words = text.encode().translate(_TO_WORDS)
        return b"0" in words or ".m." in text or not self._cues.isdisjoint(words.split())
