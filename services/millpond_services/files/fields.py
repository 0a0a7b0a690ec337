"""Maps the columns of a table, or the fields of an object, to those of a record."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

from millpond import limits
from millpond.wire.ingest import NewRecord
from millpond_services.files.items import BadFile

CONTENT_NAMES = ("content", "text", "body", "message", "note", "memory", "notes", "description", "comment")
TIME_NAMES = ("occurred_at", "timestamp", "datetime", "date", "created_at", "created")
_LONGEST = limits.PROPERTY_BYTES
_FIELDS = frozenset(NewRecord.__struct_fields__)
_WORD_BREAK = re.compile(r"[\s_:\ufeff-]+|(?<=[a-z])(?=[A-Z])")


@lru_cache(maxsize=1024)
def field_name(name: str) -> str:
    """`Occurred At`, `occurredAt` and `occurred-at` are all `occurred_at`."""
    return _WORD_BREAK.sub("_", name).strip("_").lower()


def object_record(given: Any) -> dict[str, Any]:
    """An object with `content` is a record as `e_ingest` takes it; one from elsewhere is read like a row."""
    if not isinstance(given, dict):
        raise BadFile('not a JSON object; write a record like {"content": "..."}')
    fields = {name if name in _FIELDS else field_name(name): value for name, value in given.items()}
    if len(fields) < len(given):
        raise BadFile("two fields differ only in how their name is spelled; remove one")
    if "content" not in fields:
        if not any(isinstance(fields.get(name), str) for name in CONTENT_NAMES):
            raise BadFile("`content` is required")
        return row_record(fields.items())
    record = {name: value for name, value in fields.items() if value is not None and (value != "" or name == "content")}
    for name in ("key", "thread", "lane"):
        if type(record.get(name)) is int:
            record[name] = str(record[name])
    if isinstance(record.get("properties"), str | dict):
        record["properties"] = list(_properties(record["properties"]))
    return record


def row_record(cells: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """Cells that are no field of a record become properties. A row without a column of text is its own text."""
    cells = list(cells)
    names = {name for name, _ in cells}
    filled = [(name, value) for name, value in cells if value is not None and str(value).strip()]
    held = {name for name, _ in filled}
    content = "content" if "content" in names else next((name for name in CONTENT_NAMES if name in held), None)
    time = next((name for name in TIME_NAMES if name in held), None)
    record: dict[str, Any] = {}
    properties: list[str] = []
    lines: list[str] = []
    for name, value in filled:
        field = "content" if name == content else "occurred_at" if name == time else name
        if field == "properties":
            properties += _properties(value)
        elif field == "supersedes":
            record[field] = _items(value)
        elif field in _FIELDS and field not in record:
            record[field] = _text(value) if field == "content" else _text(value).strip()
        else:
            label = "tag" if name == "tags" else "e-" + name[2:] if name.startswith("e_") else name
            values = _items(value) if name == "tags" or isinstance(value, list) else [_text(value).strip()]
            found = [text for item in values if len((text := f"{label}:{item}").encode(errors="replace")) <= _LONGEST]
            properties += found
            if content is None or len(found) < len(values):
                lines.append(f"{name}: {_text(value).strip()}")
    record["content"] = "\n".join([record["content"], *lines] if "content" in record else lines)
    if len(properties) > limits.PROPERTIES and content is None:
        del properties[limits.PROPERTIES :]
    return record | {"properties": properties} if properties else record


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _parsed(value: Any) -> Any:
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def _items(value: Any, separator: str = r"[;,|\n]") -> list[str]:
    value = _parsed(value)
    items = value if isinstance(value, list) else re.split(separator, _text(value))
    return [text for item in items if item is not None and (text := _text(item).strip())]


def _properties(value: Any) -> Iterator[str]:
    if isinstance(value := _parsed(value), dict):
        for label, held in value.items():
            yield from (f"{label}:{item}" for item in _items(held if isinstance(held, list) else [held]))
    else:
        # A comma parts two properties only before another label, since values hold commas too.
        yield from _items(value, r"[;|\n]|,(?= ?[^\W\d][\w-]{0,60}:)")
