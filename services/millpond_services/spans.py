"""Reads the dates in an extractor's answer."""

from datetime import tzinfo

from millpond import times
from millpond.errors import invalid
from millpond.wire.common import Span
from millpond.wire.plugins import Extraction

type Bounds = tuple[int, int, bool]
"""Start, end (excluded), and whether they are calendar dates, which are measured by the wall clock."""

_GRAIN_LENGTH = {"minute": 60 * times.SECOND, "hour": 3600 * times.SECOND}


def read_spans(eps: list[Extraction], zone: tzinfo) -> dict[Span, Bounds]:
    """Raises `invalid` for a date that cannot be read or that ends before it starts."""
    spans = {}
    for each in eps:
        if each.start is None:
            continue
        end = each.end or each.start
        calendar = times.is_calendar_date(each.start) and times.is_calendar_date(end)
        scale = times.wall_micros if calendar else times.micros
        first, last = scale(times.read_moment(each.start, zone, "start")), scale(times.read_moment(end, zone, "end"))
        if last < first:
            raise invalid("`end` is before `start`")
        grain = each.grain or ("day" if calendar and last - first <= times.DAY else "range")
        if last == first:
            last += times.DAY if calendar else _GRAIN_LENGTH.get(grain, 1)
        spans[Span(str(each.value), each.start, end, grain)] = (first, last, calendar)
    return spans
