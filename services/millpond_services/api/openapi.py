"""The OpenAPI document, from the operation table."""

from importlib.metadata import version

from millpond.errors import HTTP_STATUS, Refusal
from millpond.wire.audit import Event
from millpond_services.api.action import Action, Operation
from millpond_services.api.operations import OPERATIONS
from millpond_services.api.schemas import Schema, components, describe, replies_of

_SCHEMAS = "#/components/schemas/"
_REFUSALS = {str(status): {"$ref": f"#/components/responses/{code}"} for code, status in HTTP_STATUS.items()}
_SHORT_PATHS = {"e_capture": "/capture"}
"""Also served here. These answer 201 when they make something."""


def document() -> Schema:
    actions = [action for operation in OPERATIONS.values() for action in operation.actions]
    kinds = list(
        dict.fromkeys([Refusal, Event, *(a.request for a in actions), *(r for a in actions for r in replies_of(a))])
    )
    references, schemas = components(kinds, _SCHEMAS + "{name}")
    of = dict(zip(kinds, references, strict=True))
    paths: Schema = {}
    for name, operation in OPERATIONS.items():
        requests = {
            f"{name}.{action.name}": _request(operation, action, schemas[of[action.request]["$ref"][len(_SCHEMAS) :]])
            for action in operation.actions
        }
        schemas |= requests
        replies = [
            of[kind] for kind in dict.fromkeys(each for action in operation.actions for each in replies_of(action))
        ]
        answer = {"description": "The action's answer", **_json({"anyOf": replies})}
        post = {
            "summary": operation.summary,
            "description": "\n".join(f"- `{action.name}`: {action.summary}" for action in operation.actions),
            "requestBody": {"required": True, **_json({"oneOf": [{"$ref": _SCHEMAS + each} for each in requests]})},
            "responses": {"200": answer, **({"201": answer} if name in _SHORT_PATHS else {}), **_REFUSALS},
        }
        paths[f"/api/v2/{operation.short_name}"] = {"post": {"operationId": name, **post}}
        if name in _SHORT_PATHS:
            paths[_SHORT_PATHS[name]] = {"post": {"operationId": operation.short_name, **post}}
    return {
        "openapi": "3.1.0",
        "info": {"title": "Millpond", "version": version("millpond"), "description": "A memory engine for agents."},
        "security": [{"secret": []}],
        "paths": paths | {"/api/v2/events": {"get": _events(of[Event])}, **_MONITORING},
        "components": {
            "schemas": schemas,
            "responses": {code: {"description": f"Refused as `{code}`", **_json(of[Refusal])} for code in HTTP_STATUS},
            "securitySchemes": {"secret": {"type": "http", "scheme": "bearer", "description": "The token or a key"}},
        },
    }


def _json(schema: Schema) -> Schema:
    return {"content": {"application/json": {"schema": schema}}}


def _request(operation: Operation, action: Action, fields: Schema) -> Schema:
    """Actions share request types, so each gets a copy that names it."""
    is_default = action.name == operation.default
    properties = {
        name: each | ({"description": said} if (said := describe(name, each.get("anyOf", [each])[0])) else {})
        for name, each in fields["properties"].items()
    }
    return fields | {
        "title": f"{operation.name} {action.name}",
        "description": action.summary,
        "properties": properties | {"action": {"enum": [action.name, *([None] if is_default else [])]}},
        "required": [*fields.get("required", ()), *([] if is_default else ["action"])],
    }


def _events(event: Schema) -> Schema:
    parameters = [
        ("query", "lane", {"type": "array", "items": {"type": "string"}}, "Only these lanes"),
        ("query", "event_type", {"type": "string"}, "Only this type"),
        ("query", "since_seq", {"type": "integer", "minimum": 0}, "Start after this event, not at the present"),
        ("header", "Last-Event-ID", {"type": "string"}, "The same, as a client that reconnects sends it"),
    ]
    stream = {"description": "Each event's `data`", "content": {"text/event-stream": {"schema": event}}}
    return {
        "operationId": "events",
        "summary": "Follow committed changes as server-sent events.",
        "parameters": [dict(zip(("in", "name", "schema", "description"), each, strict=True)) for each in parameters],
        "responses": {"200": stream, **_REFUSALS},
    }


_HEALTH = {
    "operationId": "health",
    "summary": "Whether the engine is ready.",
    "security": [],
    "responses": {"200": {"description": "Ready", **_json({"type": "object"})}, "503": _REFUSALS["503"]},
}
_METRICS = {
    "operationId": "metrics",
    "summary": "Metrics for Prometheus. Not for a key that is limited to lanes.",
    "responses": {"200": {"description": "Prometheus's text format", "content": {"text/plain": {}}}, **_REFUSALS},
}
_MONITORING = {"/health": {"get": _HEALTH}, "/metrics": {"get": _METRICS}}
