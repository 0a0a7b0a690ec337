"""The operation table as JSON Schema, in the plain form that MCP tools, commands and the reference are made from."""

import inspect
from functools import cache
from types import UnionType
from typing import Any, get_args

import msgspec

from millpond_services.api.action import Action

type Schema = dict[str, Any]


def components(kinds: list[Any], reference: str) -> tuple[tuple[Schema, ...], Schema]:
    """Each type's schema, and the definitions they refer to. A field of type `object` may hold anything."""
    return msgspec.json.schema_components(
        kinds, schema_hook=lambda _kind: {"description": "Any JSON"}, ref_template=reference
    )


@cache
def request_schema(action: Action) -> Schema:
    """With no references, titles or nulls: an optional field is simply not required. Do not change the result."""
    (root,), definitions = components([action.request], "{name}")

    def plain(schema: Schema, within: tuple[str, ...]) -> Schema:
        schema = dict(schema)
        if name := schema.pop("$ref", None):
            return {} if name in within else plain(definitions[name] | schema, (*within, name))
        if options := [each for each in schema.pop("anyOf", ()) if each.get("type") != "null"]:
            if len(options) == 1:
                return plain(options[0] | schema, within)
            schema["anyOf"] = [plain(each, within) for each in options]
        schema.pop("title", None)
        if schema.get("default") in (None, [], {}):
            schema.pop("default", None)
        if "description" in schema:
            schema["description"] = " ".join(inspect.cleandoc(schema["description"]).split())
        if "enum" in schema and all(isinstance(each, str) for each in schema["enum"]):
            schema["type"] = "string"
        for key in ("items", "additionalProperties"):
            if isinstance(schema.get(key), dict):
                schema[key] = plain(schema[key], within)
        if "properties" in schema:
            schema["properties"] = {name: plain(each, within) for name, each in schema["properties"].items()}
        return schema

    return plain(root, ())


def fields_of(action: Action) -> dict[str, Schema]:
    """The required ones first, and without `action`."""
    fields, required = request_schema(action)["properties"], required_of(action)
    return {
        name: fields[name] for name in [*required, *fields] if name != "action" and fields[name].get("type") != "null"
    }


def required_of(action: Action) -> list[str]:
    return list(request_schema(action).get("required", ()))


def replies_of(action: Action) -> tuple[Any, ...]:
    """The members of its reply type, which may be a union that msgspec cannot describe as a whole."""
    return get_args(action.reply) if isinstance(action.reply, UnionType) else (action.reply,)


def describe(name: str, schema: Schema) -> str:
    return str(schema.get("description") or _COMMON.get(name, ""))


_COMMON = {
    "lanes": "Several lanes, in place of `lane`",
    "page_size": "How many entries a page holds",
    "thread": "The thread: a chat, a mail thread or a file's parts",
    "source_type": "The kind of source, such as `conversational` or `email`",
    "sr_ids": "Records' ids",
    "keys": "Your own names for records",
    "key": "Your own name for the record; the same key updates it",
    "occurred_at": "When it was said or written (ISO 8601)",
    "supersedes": "Ids of records that this one replaces",
    "prefer_recent": "Rank newer records higher",
    "include_superseded": "Also return records that others replace",
    "max_tokens": "The most tokens that `text` may hold",
    "event_type": "Only events of this type, such as `sr_updated`",
    "order_by": "By the time of storing, or by the time that a record is about",
    "time_field": "Which of a record's times a content-time window looks at",
    "note": "Why; kept with the version",
    "ids": "Entities' ids",
    "records": "Many records, at most 1,000, in place of `content` and its fields",
    "include_revoked": "Also list revoked keys",
    "expected_version": "Refuse with `conflict` unless this is the current version",
}
"""What a field means wherever its own type does not say."""
