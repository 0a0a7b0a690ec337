"""Dates as people and programs write them. What could mean two days is refused, never guessed."""

import re
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SINCE_EPOCH = re.compile(r"(?P<seconds>\d{9,10}(\.\d+)?)|\d{12,13}(\.\d+)?")
_NUMERIC = re.compile(r"(?<![\d:./-])(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{4}|\d\d)(?!\d)")
_MAIL_STYLE = re.compile(r"(\w{3}, )?\d\d? \w{3} \d{4} [\d:]{5,8} ([+-]\d{4}|GMT|UTC?|[ECMP][SD]T)")
_CJK = re.compile(r"(\d{4}) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日일]")
_UTC_BEFORE_OFFSET = re.compile(r"(GMT|UTC) ?(?=[+-]\d)")
_HOURS = {"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "CET": 1, "CEST": 2, "JST": 9}


class BadDate(ValueError):
    """The message names the value and the remedy."""


class AmbiguousDate(BadDate):
    """Day and month could stand either way round."""


def day_comes_first(text: str) -> bool | None:
    """What a date such as 25/03/2026 shows about the order of day and month, if anything."""
    found = _NUMERIC.search(text[:64])
    if found is None or (int(found[1]) > 12) == (int(found[2]) > 12):
        return None
    return int(found[1]) > 12


def read_date(value: object, day_first: bool | None = None) -> datetime:
    """ISO 8601, a spelled-out date, or seconds or milliseconds since 1970. Naive if `value` names no zone."""
    text = " ".join(str(value)[:200].split())
    if re.fullmatch(r"\d{5}([.,]\d+)?", text):
        raise BadDate(f"`{text}` looks like a spreadsheet's count of days; format the column as year-month-day")
    try:
        moment = _read(text, day_first)
        moment.utcoffset()
    except AmbiguousDate:
        raise
    except ValueError, OverflowError:
        moment = datetime.min.replace(tzinfo=UTC)
    if not 1 < moment.year < 9999:
        raise BadDate(f"`{text[:64]}` is not a whole date in a known zone; write it like 2026-10-05T14:30:00+02:00")
    return moment


def _read(text: str, day_first: bool | None) -> datetime:
    if found := _SINCE_EPOCH.fullmatch(text):
        return _EPOCH + timedelta(seconds=float(text) / (1 if found["seconds"] else 1000))
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        pass
    if _MAIL_STYLE.fullmatch(text):
        moment = parsedate_to_datetime(text)
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    if found := _NUMERIC.search(text):
        shown = day_comes_first(text)
        day_first = day_first if shown is None else shown
        if day_first is None and int(found[1]) != int(found[2]) and int(found[1]) <= 12:
            raise AmbiguousDate(f"`{text}` is ambiguous: day or month could come first; write it as year-month-day")
    return _read_spelled(text, bool(found and day_first))


def _read_spelled(text: str, day_first: bool) -> datetime:
    from dateutil import parser

    # The parser reads GMT+2 as POSIX does, two hours behind; people mean ahead.
    text = _UTC_BEFORE_OFFSET.sub("", _CJK.sub(r"\1-\2-\3 ", text))
    # It also fills what is missing from a default, so two defaults show whether anything was.
    one, other = (
        parser.parse(text, default=datetime(*day), dayfirst=day_first, tzinfos=_offset)  # noqa: DTZ001
        for day in ((2000, 1, 1), (2004, 3, 3))
    )
    if one != other:
        raise ValueError
    return one


def _offset(name: str | None, offset: int | None) -> int | None:
    """Stands in for the parser's own look-up, which asks the host's time zone."""
    if offset is not None or name is None:
        return offset
    if name not in _HOURS:
        raise ValueError
    return _HOURS[name] * 3600
