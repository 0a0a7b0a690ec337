"""Gives the records of a file their keys and times, such that reading it again changes nothing."""

import json
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

from millpond_services.files.dates import AmbiguousDate, BadDate, day_comes_first, read_date
from millpond_services.files.items import BadFile, Capture, Failed, Item, Row, Skipped
from millpond_services.files.json_values import Values
from millpond_services.files.names import Names, digest


class Rows:
    """`read` yields records, and captures and faults that pass through. It is called twice only if a row needs it."""

    def __init__(self, read: Callable[[], Values], path: str, uri: str | None) -> None:
        """Without `uri` the input is a stream: it is read once, and its rows get no keys."""
        self._read, self._path = read, path
        self._names = Names(uri) if uri else None

    def __iter__(self) -> Iterator[Item]:
        for position, (line, value) in enumerate(self._read()):
            if isinstance(value, Capture):
                yield value
            elif isinstance(value, BadFile):
                yield Failed(self._path, str(value), line)
            else:
                yield self._row(value, line, position)

    def _row(self, record: dict[str, Any], line: int, position: int) -> Item:
        if "occurred_at" in record:
            try:
                record["occurred_at"] = self._time(record["occurred_at"])
            except BadDate as error:
                return Failed(self._path, f"`occurred_at`: {error}", line)
        try:
            data = json.dumps(record, ensure_ascii=False, sort_keys=True).encode()
        except UnicodeEncodeError, RecursionError:
            return Failed(self._path, "corrupt: holds bytes or a lone surrogate that are not text; save as UTF-8", line)
        if self._names and "key" not in record:
            record["key"] = self._names.next(digest(data))
        elif self._names and (last := self._survey[0].get(_identity(record), (position, line)))[0] != position:
            # Writing both would make two new versions on every run.
            return Skipped(self._path, f"line {line}: line {last[1]} has the same key, and replaces it")
        return Row(record, line)

    def _time(self, value: Any) -> str:
        try:
            return read_date(value).isoformat()
        except AmbiguousDate:
            if self._names is None or len(orders := self._survey[1]) != 1:
                raise
            return read_date(value, day_first=True in orders).isoformat()

    @cached_property
    def _survey(self) -> tuple[dict[str, tuple[int, int]], set[bool]]:
        """The last position and line of each key, and the orders of day and month that the file's dates show."""
        last, orders = {}, set()
        for position, (line, record) in enumerate(self._read()):
            if isinstance(record, dict):
                if "key" in record and record.get("content"):
                    last[_identity(record)] = position, line
                if (order := day_comes_first(str(record.get("occurred_at")))) is not None:
                    orders.add(order)
        return last, orders


def _identity(record: dict[str, Any]) -> str:
    return repr((record.get("lane"), record["key"]))
