"""Instants, zones and calendar dates. Nothing here reads the host's time zone."""

import re
import time
from datetime import UTC, date, datetime, timedelta, tzinfo
from functools import lru_cache
from zoneinfo import ZoneInfo

from arrow.parser import ParserError, TzinfoParser

from millpond.errors import invalid

SECOND = 1_000_000
DAY = 86_400 * SECOND
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_CALENDAR_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_OFFSET = re.compile(r"Z|[+-]([01]\d|2[0-3])(:?[0-5]\d)?")


def now() -> int:
    """The present, in microseconds since 1970, the unit of every stored time."""
    return time.time_ns() // 1000


def micros(moment: datetime) -> int:
    return (moment - _EPOCH) // _MICROSECOND


def wall_micros(moment: datetime) -> int:
    """What the clock on the wall reads, as if that were UTC. Calendar dates are compared on this scale."""
    return micros(moment.replace(tzinfo=UTC))


def moment_at(instant: int, zone: tzinfo = UTC) -> datetime:
    return (_EPOCH + timedelta(microseconds=instant)).astimezone(zone)


@lru_cache(maxsize=256)
def iso(instant: int) -> str:
    return moment_at(instant).isoformat(timespec="microseconds")


@lru_cache(maxsize=256)
def read_zone(name: str, field: str = "timezone") -> tzinfo:
    """An IANA name or a fixed offset such as +02:00."""
    try:
        if name != "localtime":
            return TzinfoParser.parse(name) if _OFFSET.fullmatch(name) else ZoneInfo(name)
    except ParserError, KeyError, ValueError, OSError:
        pass
    raise invalid(f"`{field}` is not a known zone; use a name such as Europe/Paris or an offset such as +02:00")


@lru_cache(maxsize=256)
def offset_of(moment: str) -> str:
    """Of an ISO 8601 time with a zone, as ±hh:mm."""
    offset = datetime.fromisoformat(moment).strftime("%z")
    return f"{offset[:3]}:{offset[3:5]}"


def is_calendar_date(text: str) -> bool:
    return _CALENDAR_DATE.fullmatch(text) is not None


def read_moment(text: str, zone: tzinfo, field: str) -> datetime:
    """An ISO 8601 time or date; `zone` applies if it names none."""
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise invalid(f"`{field}` is not an ISO 8601 time; write it like 2026-10-05T14:30:00+02:00") from None
    # The first and last years cannot be moved between zones.
    if not date.min.year < moment.year < date.max.year:
        raise invalid(f"`{field}` must lie between the years 2 and 9998")
    return moment if moment.tzinfo else moment.replace(tzinfo=zone)


def last_instant(text: str, zone: tzinfo, field: str) -> int:
    """That time, or the end of that day if it is a date."""
    moment = read_moment(text, zone, field)
    return micros(moment + timedelta(days=1)) - 1 if is_calendar_date(text) else micros(moment)
