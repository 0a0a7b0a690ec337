"""`e_property`, and the rules for a property's text."""

from typing import Annotated

from msgspec import Meta, Struct

from millpond import limits
from millpond.errors import invalid, too_large
from millpond.wire.common import Filtered, Name, Paged, SrId
from millpond.wire.ingest import Editing, Properties

GENERAL = "general"
LINK = "e_link."
"""Starts the label of a connection: `e_link.<relation>:<id of the other record>`."""
RELATED = "related"

Relation = Annotated[str, Meta(pattern=r"^\w[\w .-]*$", max_length=100, description="Such as `answers`")]


class ListProperties(Paged, frozen=True, kw_only=True):
    """A record's properties and connections or, without `sr_id`, the properties in use in the lane."""

    sr_id: SrId | None = None
    label: Annotated[Name, Meta(description="Only those with this label")] | None = None


class FindByProperty(Filtered, frozen=True, kw_only=True):
    properties: Properties = []
    label: Annotated[Name, Meta(description="Records with this label, and with `value` if that is given")] | None = None
    value: str | None = None


class AddProperties(Editing, frozen=True, kw_only=True):
    properties: Properties


class RemoveProperties(Editing, frozen=True, kw_only=True):
    properties: Properties = []
    labels: Annotated[list[Name], Meta(max_length=limits.PROPERTIES, description="Remove all their values")] = []


class Connect(Editing, frozen=True, kw_only=True):
    """From `sr_id` to `target`, or from the first of two `sr_ids` to the second."""

    sr_id: SrId | None = None  # type: ignore[assignment]
    target: Annotated[SrId, Meta(description="The id of the other record, in the same lane")] | None = None
    sr_ids: Annotated[list[SrId], Meta(min_length=2, max_length=2)] | None = None
    relation: Relation | None = None


class Connection(Struct, frozen=True):
    sr_id: str
    relation: str
    target: str


class PropertyList(Struct, frozen=True, omit_defaults=True):
    properties: list[str]
    sr_id: str | None = None
    connections: list[Connection] | None = None
    """From the record and to it."""
    counts: list[int] | None = None
    """In a lane's list, how many records have each property."""
    next_cursor: str | None = None


def is_link(text: str) -> bool:
    return text.startswith(LINK)


def link_property(relation: str, target: str) -> str:
    return f"{LINK}{relation}:{target}"


def split_property(text: str) -> tuple[str, str]:
    """Its label and value, without the spaces around them."""
    label, colon, value = text.partition(":")
    return (label.strip(), value.strip()) if colon else (GENERAL, text.strip())


def check_property_count(count: int) -> None:
    if count > limits.PROPERTIES:
        raise too_large(f"`properties` would hold {count} values; a record takes at most {limits.PROPERTIES}")


def read_properties(given: list[str]) -> list[str]:
    """Each property as `label:value`, in the order given and without repeats."""
    check_property_count(len(given))
    properties = []
    for index, text in enumerate(given):
        label, value = split_property(text)
        if not label or not value:
            raise invalid(f"`properties[{index}]` has an empty label or value; write it as label:value")
        if label.lower().startswith("e_"):
            raise invalid(f"`properties[{index}]` has a label that starts with e_, which is reserved; rename it")
        if len(text.encode()) > limits.PROPERTY_BYTES:
            raise too_large(f"`properties[{index}]` is over {limits.PROPERTY_BYTES} bytes; put long text in `content`")
        properties.append(text if ":" in text else f"{GENERAL}:{text}")
    return list(dict.fromkeys(properties))
