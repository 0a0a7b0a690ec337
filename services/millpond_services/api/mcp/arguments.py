"""Models and their hosts spell arguments loosely. This gives each the type that the operation expects."""

import contextlib
from typing import Any

import msgspec

from millpond_services.api.schemas import Schema

_PARSED_AS: dict[str | None, tuple[type, ...]] = {
    "array": (list, dict),
    "object": (dict,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
}


def conform(value: Any, schema: Schema) -> Any:
    """A list may come as one item or as JSON text, a number as text. What fits no reading is left to be refused."""
    kind = schema.get("type")
    if isinstance(value, str) and kind in _PARSED_AS:
        with contextlib.suppress(msgspec.DecodeError, UnicodeError, RecursionError):
            parsed = msgspec.json.decode(value)
            # Text that only looks like an object is still a fine item for a list of texts.
            objects = kind != "array" or (schema.get("items") or {}).get("type") != "string"
            if isinstance(parsed, _PARSED_AS[kind]) and (objects or isinstance(parsed, list)):
                value = parsed
    if kind == "array":
        return [conform(each, schema.get("items") or {}) for each in (value if isinstance(value, list) else [value])]
    if isinstance(value, dict) and (fields := schema.get("properties")):
        # Null means "not given", except in a field that takes any JSON, where it is a value.
        given = {name: each for name, each in value.items() if each is not None or _takes_any(fields.get(name))}
        return {name: conform(each, fields.get(name, {})) for name, each in given.items()}
    return value


def _takes_any(schema: Schema | None) -> bool:
    return schema is not None and not schema.keys() & {"type", "anyOf"}
