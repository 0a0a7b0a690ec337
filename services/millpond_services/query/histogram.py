"""`e_timeline` `histogram`: the records of a window, each counted once at the time that places it on the timeline."""

from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta, tzinfo
from itertools import islice, pairwise

import numpy as np

from millpond import times
from millpond.wire.histogram import Bucket, CountOverTime, Grain, Histogram
from millpond_services.api.call import Call
from millpond_services.query import filters, windows

_STEPS: list[tuple[Grain, int]] = [
    *(("minute", step) for step in (1, 5, 15)),
    *(("hour", step) for step in (1, 6)),
    ("day", 1),
    ("week", 1),
    *(("month", step) for step in (1, 3)),
    *(("year", step) for step in (1, 5, 10, 50, 100, 1000, 10_000)),
]
# Further out, a time cannot be moved between zones.
_FIRST, _LAST = (times.micros(datetime(*day, tzinfo=UTC)) for day in ((2, 1, 3), (9998, 12, 29)))


async def histogram(call: Call, request: CountOverTime) -> Histogram:
    clock = windows.Clock.of(request, call.node.config.settings.timezone)
    always = windows.span_interval(None, None, "", clock)
    interval = windows.requested_interval(request, clock) or always
    found, undated = [np.zeros(0, np.int64)], 0
    with call.views() as (txn, views):
        for view in views:
            mask = filters.select(txn, view, request, view.live)
            placed, inside = view.ingested, interval.holds(view.ingested)
            if request.order_by.startswith("content"):
                placed, inside = windows.content_times(view, interval, request.time_field, clock.zone)
                dated = (
                    inside if interval is always else windows.content_times(view, always, request.time_field, UTC)[1]
                )
                undated += int(np.count_nonzero(mask & ~dated))
            found.append(placed[mask & inside])
    # A span that reaches into the window from before it counts at the window's start.
    instants = np.concatenate(found).clip(interval.start, interval.end - 1).clip(_FIRST, _LAST)
    grain, buckets = count_in_buckets(instants, clock.zone, request.max_buckets) if len(instants) else (None, [])
    return Histogram(buckets=buckets, grain=grain, total=len(instants), undated=undated, timezone=clock.zone_name)


def count_in_buckets(instants: windows.Times, zone: tzinfo, most: int) -> tuple[Grain, list[Bucket]]:
    """In the finest calendar buckets of which `most` cover every instant."""
    first, last = (times.moment_at(int(each), zone) for each in (instants.min(), instants.max()))
    for grain, step in _STEPS:
        edges = []
        for edge in islice(_edges(first, grain, step), most + 1):
            edges.append(edge)
            if times.micros(edge) > times.micros(last):
                counts = np.bincount(np.searchsorted(list(map(times.micros, edges)), instants, "right") - 1)
                names = [(each if grain in ("minute", "hour") else each.date()).isoformat() for each in edges]
                return grain, [Bucket(*pair, n) for pair, n in zip(pairwise(names), counts.tolist(), strict=True)]
    raise AssertionError("the widest step covers every time")


def _edges(first: datetime, grain: Grain, step: int) -> Iterator[datetime]:
    """From the start of the bucket that holds `first`."""
    zone = first.tzinfo or UTC
    if grain in ("minute", "hour"):
        # On the scale of instants, since the wall clock skips and repeats hours.
        width = step * (60 if grain == "minute" else 3600) * times.SECOND
        at = times.micros(first) - times.wall_micros(first) % width
        while True:
            yield times.moment_at(at, zone)
            at += width
    elif grain in ("day", "week"):
        day = first.date() - timedelta(first.weekday() if grain == "week" else 0)
        while True:
            yield datetime(day.year, day.month, day.day, tzinfo=zone)
            day += timedelta(7 if grain == "week" else 1)
    else:
        width = step * (12 if grain == "year" else 1)
        month = (first.year * 12 + first.month - 1) // width * width
        while True:
            year, within = divmod(min(max(month, 24), date.max.year * 12), 12)
            yield datetime(year, within + 1, 1, tzinfo=zone)
            month += width
