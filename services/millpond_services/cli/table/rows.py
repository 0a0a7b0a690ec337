"""The operation table as the commands need it. The table itself brings in the whole store, so they read a copy."""

from functools import cache
from pathlib import Path
from typing import Any

import msgspec

COPY = Path(__file__).with_name("rows.jsonl")
"""`make docs` writes it by running this module, and a test fails if it is stale."""


class Field(msgspec.Struct, frozen=True, omit_defaults=True):
    about: str = ""
    kind: str | None = None
    """Its JSON type, or that of its items."""
    many: bool = False
    choices: list[str] | None = None
    default: Any = None


class Row(msgspec.Struct, frozen=True):
    """One action."""

    operation: str
    action: str
    operation_summary: str
    summary: str
    required: list[str]
    fields: dict[str, Field]


@cache
def rows() -> list[Row]:
    return msgspec.json.Decoder(Row).decode_lines(COPY.read_bytes())


def fresh_copy() -> bytes:
    from millpond_services.api.operations import OPERATIONS
    from millpond_services.api.schemas import Schema, describe, fields_of, required_of

    def field(name: str, schema: Schema) -> Field:
        many = schema.get("type") == "array"
        kind = (schema.get("items") or {} if many else schema).get("type")
        return Field(describe(name, schema), kind, many, schema.get("enum"), schema.get("default"))

    return msgspec.json.Encoder().encode_lines(
        Row(
            operation.name,
            action.name,
            operation.summary,
            action.summary,
            required_of(action),
            {name: field(name, schema) for name, schema in fields_of(action).items()},
        )
        for operation in OPERATIONS.values()
        for action in operation.actions
    )


if __name__ == "__main__":
    COPY.write_bytes(fresh_copy())
