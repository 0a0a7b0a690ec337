"""Time windows: reading them from a request, and finding the records that they hold."""

from datetime import UTC, datetime, timedelta, tzinfo
from functools import lru_cache
from typing import Any

import numpy as np
from msgspec import UNSET, Struct
from numpy.typing import NDArray

from millpond import times
from millpond.errors import invalid
from millpond.wire.common import Span, Window
from millpond.wire.gather import Bounded, TimeField
from millpond_services.query.arrays import Docs, Mask, mask_of
from millpond_services.query.views import LaneView
from millpond_services.store.tables.columns import NO_TIME

_EARLIEST, _LATEST = -(2**62), 2**62

type Times = NDArray[np.int64]


class Clock(Struct, frozen=True):
    """The zone and the present that a query is read in."""

    zone_name: str
    now: datetime

    @property
    def zone(self) -> tzinfo:
        return times.read_zone(self.zone_name)

    @classmethod
    def of(cls, request: Bounded, default_zone: str, now: str | None = None) -> Clock:
        name = request.timezone or default_zone
        zone = times.read_zone(name)
        given = request.now or now
        moment = times.read_moment(given, zone, "now") if given else datetime.now(zone)
        return cls(name, moment.astimezone(zone) if request.timezone else moment)


class Interval(Struct, frozen=True):
    """A window on two scales: as instants, and by the wall clock, on which calendar dates are compared."""

    start: int
    end: int
    wall_start: int
    wall_end: int
    shown: Window

    def holds(self, instants: Times) -> Mask:
        return (instants >= self.start) & (instants < self.end)

    def edges_for(self, spans: NDArray[Any]) -> tuple[Times, Times]:
        calendar = spans["calendar"]
        return np.where(calendar, self.wall_start, self.start), np.where(calendar, self.wall_end, self.end)


def _interval(start: datetime | None, end: datetime | None, shown: Window, *, with_end: bool = False) -> Interval:
    first, wall_first = (times.micros(start), times.wall_micros(start)) if start else (_EARLIEST, _EARLIEST)
    last, wall_last = (times.micros(end) + with_end, times.wall_micros(end)) if end else (_LATEST, _LATEST)
    return Interval(first, last, wall_first, max(wall_last, wall_first + 1), shown)


def requested_interval(request: Bounded, clock: Clock) -> Interval | None:
    start_text, end_text = request.start_date, request.end_date
    if start_text is None and end_text is None:
        return None
    start = None if start_text is None else times.read_moment(start_text, clock.zone, "start_date")
    end = None if end_text is None else times.read_moment(end_text, clock.zone, "end_date")
    whole_day = end_text is not None and times.is_calendar_date(end_text)
    if end and whole_day:
        end += timedelta(days=1)
        end_text = end.date().isoformat()
    interval = _interval(start, end, Window(start_text, end_text, clock.zone_name), with_end=not whole_day)
    if interval.start >= interval.end:
        raise invalid("`start_date` is after `end_date`; swap them")
    return interval


def span_interval(start: str | None, end: str | None, text: str, clock: Clock) -> Interval:
    first, last = (times.read_moment(each, clock.zone, "query") if each else None for each in (start, end))
    return _interval(first, last, Window(start, end, clock.zone_name, text or UNSET))


def covering_interval(spans: list[Span], clock: Clock) -> Interval:
    def instant(text: str) -> datetime:
        return times.read_moment(text, clock.zone, "query")

    start, end = min((span.start for span in spans), key=instant), max((span.end for span in spans), key=instant)
    return span_interval(start, end, ", ".join(span.text for span in spans), clock)


def mentioned_in(spans: NDArray[Any], interval: Interval) -> Mask:
    start, end = interval.edges_for(spans)
    overlaps: Mask = (spans["start"] < end) & (spans["end"] > start)
    return overlaps


def spans_of(view: LaneView, docs: Docs) -> NDArray[Any]:
    """A copy."""
    dated = docs[view.dated[docs]]
    return view.spans[mask_of(view.size, dated)[view.spans["doc"]]] if len(dated) else view.spans[:0].copy()


def find_window(view: LaneView, interval: Interval, days_before: int = 0, days_after: int = 0) -> Mask:
    """Spans and `occurred_at`, or ingest time for a record with no `occurred_at`; the last two within a margin."""
    said = view.said
    inside: Mask = (said >= interval.start - days_before * times.DAY) & (said < interval.end + days_after * times.DAY)
    inside[view.spans["doc"][mentioned_in(view.spans, interval)]] = True
    return inside


@lru_cache(maxsize=1 << 15)
def _midnight(wall: int, zone: tzinfo) -> int:
    return times.micros(times.moment_at(wall, UTC).replace(tzinfo=zone))


def _span_instants(spans: NDArray[Any], zone: tzinfo) -> Times:
    starts: Times = spans["start"].copy()
    days, which = np.unique(starts[spans["calendar"]], return_inverse=True)
    starts[spans["calendar"]] = np.array([_midnight(day, zone) for day in days.tolist()], np.int64)[which]
    return starts


def content_times(view: LaneView, interval: Interval | None, field: TimeField, zone: tzinfo) -> tuple[Times, Mask]:
    """The time that places each record, and whether the window holds it. Kept for the next page: do not change them."""
    if view.placement is None or view.placement[0] != (interval, field, zone):
        view.placement = (
            (interval, field, zone),
            _place(view.ingested, view.occurred, view.spans, interval, field, zone),
        )
    return view.placement[1]


def content_times_of(view: LaneView, docs: Docs, field: TimeField, zone: tzinfo) -> Times:
    """Of a few records, in order, with no window."""
    spans = spans_of(view, docs)
    spans["doc"] = np.searchsorted(docs, spans["doc"])
    return _place(view.ingested[docs], view.occurred[docs], spans, None, field, zone)[0]


def _place(
    ingested: Times, occurred: Times, spans: NDArray[Any], interval: Interval | None, field: TimeField, zone: tzinfo
) -> tuple[Times, Mask]:
    """The earliest mentioned time that starts in the window places a record; failing that its `occurred_at`; failing
    that a span that reaches into the window from before it."""
    placed = ingested.copy()
    inside = np.full(len(placed), interval is None)

    def place_by(spans: NDArray[Any]) -> None:
        placed[spans["doc"]], inside[spans["doc"]] = _LATEST, True
        np.minimum.at(placed, spans["doc"], _span_instants(spans, zone))

    spans = spans[:0] if field == "occurred" else spans
    if interval and len(spans):
        spans = spans[mentioned_in(spans, interval)]
        starts_inside = spans["start"] >= interval.edges_for(spans)[0]
        place_by(spans[~starts_inside])
        spans = spans[starts_inside]
    if field != "mentioned":
        known = interval.holds(occurred) if interval else occurred != NO_TIME
        np.copyto(placed, occurred, where=known)
        inside |= known
    place_by(spans)
    return placed, inside
