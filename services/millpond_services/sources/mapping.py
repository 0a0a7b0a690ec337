"""Makes a record out of someone else's JSON, by JSON Pointer (RFC 6901)."""

from typing import Annotated, Any

import msgspec
from jsonpointer import EndOfList, resolve_pointer
from msgspec import Meta

from millpond.config.section import Section
from millpond.errors import invalid
from millpond_services.files.dates import BadDate, read_date

Pointer = Annotated[str, Meta(pattern=r"^(/([^~/]|~[01])*)*$")]


class Mapping(Section, frozen=True, kw_only=True):
    content: Pointer
    key: Pointer | None = None
    occurred_at: Pointer | None = None
    thread: Pointer | None = None
    lane: Pointer | None = None
    properties: dict[str, Pointer] = {}
    """By label. A list gives a property for each of its values."""
    optional: list[str] = []
    """The fields and labels that a message may lack."""

    def __post_init__(self) -> None:
        if unknown := set(self.optional) - {"key", "occurred_at", "thread", "lane", *self.properties}:
            raise invalid(
                f"`optional` holds `{min(unknown)}`, which is neither a label nor a field that may be missing"
            )

    def record(self, data: bytes) -> dict[str, Any]:
        """Raises `MillpondError`, naming the field that is missing."""
        try:
            message = msgspec.json.decode(data)
        except msgspec.DecodeError, UnicodeError, RecursionError:
            raise invalid("the message is not JSON in UTF-8") from None
        record: dict[str, Any] = {"properties": []}
        for name in ("content", "key", "occurred_at", "thread", "lane"):
            if (pointer := getattr(self, name)) is not None and (value := self._at(message, name, pointer)) is not None:
                record[name] = _moment(value) if name == "occurred_at" else _text(value)
        for label, pointer in self.properties.items():
            found = self._at(message, label, pointer)
            values = [_text(each) for each in (found if isinstance(found, list) else [found]) if each is not None]
            record["properties"] += [f"{label}:{value}" for value in values if value.strip()]
        return record

    def _at(self, message: object, name: str, pointer: str) -> object:
        value = resolve_pointer(message, pointer, None)
        if value is not None and not isinstance(value, EndOfList):
            return value
        if name not in self.optional:
            raise invalid(f"the message has nothing at {pointer}, which `{name}` is mapped to")
        return None


def _text(value: object) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()


def _moment(value: object) -> str:
    try:
        return read_date(value).isoformat()
    except BadDate:
        # The reader's own message quotes the value, and this one is logged.
        raise invalid("`occurred_at` is no unambiguous date; map it to a time in ISO 8601 or since 1970") from None
