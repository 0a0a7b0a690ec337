"""`e_property`, and the rules for a property's text."""

from msgspec import Struct

from millpond import limits
from millpond.errors import invalid, too_large

GENERAL = "general"


class PropertyList(Struct, frozen=True):
    sr_id: str
    properties: list[str]


def split_property(text: str) -> tuple[str, str]:
    label, colon, value = text.partition(":")
    return (label, value) if colon else (GENERAL, text)


def check_property_count(count: int) -> None:
    if count > limits.PROPERTIES:
        raise too_large(f"`properties` would hold {count} values; a record takes at most {limits.PROPERTIES}")


def read_properties(given: list[str]) -> list[str]:
    """Each property as `label:value`, in the order given and without repeats."""
    check_property_count(len(given))
    properties = []
    for index, text in enumerate(given):
        label, value = split_property(text)
        if not label.strip() or not value.strip():
            raise invalid(f"`properties[{index}]` has an empty label or value; write it as label:value")
        if label.lower().startswith("e_"):
            raise invalid(f"`properties[{index}]` has a label that starts with e_, which is reserved; rename it")
        if len(text.encode()) > limits.PROPERTY_BYTES:
            raise too_large(f"`properties[{index}]` is over {limits.PROPERTY_BYTES} bytes; put long text in `content`")
        properties.append(f"{label}:{value}")
    return list(dict.fromkeys(properties))
