"""Which actions a model is offered, and how they are described to it."""

from dataclasses import dataclass
from typing import Any

from millpond.wire.keys import Limit
from millpond_services.api.action import Action, Operation
from millpond_services.api.call import Grant
from millpond_services.api.mcp.replies import PAGE_SIZE
from millpond_services.api.schemas import Schema, describe, fields_of, required_of

DELETING_FIELDS = {"e_capture": "deleted"}
"""Fields that turn a write into a delete."""
OFFSET = "content_offset"
_OWN_FIELDS: dict[str, dict[str, Schema]] = {
    "e_read": {OFFSET: {"type": "integer", "description": "To read on in a long record: its `next_content_offset`"}},
    "e_ingest": {
        "occurred_at": {"type": "string", "description": "When it was said (ISO 8601); the present if omitted"}
    },
}
_FOR_PROGRAMS = {
    ("e_peer", "changes"),
    ("e_peer", "apply"),
    ("e_system", "backup"),
    ("e_system", "park"),
    ("e_system", "was_erased"),
}
"""Steps of transfers between programs, which a model could only spoil."""
_UNSAID = {"request_id", "explain", "unless_erased"}
"""Accepted, but not worth a model's attention."""
_KEPT = ("type", "enum", "default", "required", "anyOf")


@dataclass(frozen=True)
class Offer:
    """What whoever set up the server asked for. The caller's key may allow less."""

    lanes: tuple[str, ...] = ()
    read_only: bool = False
    allow_delete: bool = False
    allow_admin: bool = False

    @property
    def limit(self) -> Limit:
        return Limit("read" if self.read_only else "admin" if self.allow_admin else "write", list(self.lanes) or None)

    def withheld(self, operation: Operation, action: Action, grant: Grant) -> str | None:
        """Why the action is not offered, if it is not."""
        if (operation.name, action.name) in _FOR_PROGRAMS:
            return "is not offered over MCP; use the HTTP API"
        if self.read_only and action.access != "read":
            return "is off, since this server is read-only"
        lacking = {
            "allow-admin": action.access == "admin" and not self.allow_admin,
            "allow-delete": action.destructive and not self.allow_delete,
        }
        if switches := [name for name, lacks in lacking.items() if lacks]:
            return f"is off; whoever set up this server can turn it on with {' and '.join(switches)}"
        return f"needs {barred}" if (barred := action.barred(grant)) else None

    def tool(self, operation: Operation, grant: Grant) -> dict[str, Any] | None:
        """In the protocol's own spelling. None if no action is offered."""
        if not (actions := [action for action in operation.actions if not self.withheld(operation, action, grant)]):
            return None
        lines, required = [operation.summary], [n for n in required_of(actions[0]) if _always(n, actions)]
        properties: dict[str, Schema] = {}
        if len(operation.actions) > 1:
            lines += [_line(action, required) for action in actions]
            properties["action"] = {"type": "string", "enum": [action.name for action in actions]}
            if operation.default in properties["action"]["enum"]:
                properties["action"]["default"] = operation.default
            else:
                required = ["action", *required]
        hidden = _UNSAID | ({"lane", "lanes"} if grant.implied_lane else set())
        deleting = DELETING_FIELDS.get(operation.name)
        if deleting and not self.allow_delete:
            hidden.add(deleting)
        for action in actions:
            for name, schema in fields_of(action).items():
                if name not in hidden:
                    _merge(properties, name, _brief(schema, hidden) | _said(describe(name, schema)))
        if "page_size" in properties:
            properties["page_size"]["default"] = PAGE_SIZE
        if grant.lanes and "lane" in properties:
            properties["lane"]["enum"] = sorted(grant.lanes)
        read_only = all(action.access == "read" for action in actions)
        return {
            "name": operation.name,
            "description": "\n".join(lines),
            "inputSchema": {
                "type": "object",
                "properties": properties | _OWN_FIELDS.get(operation.name, {}),
                "required": [name for name in required if name not in hidden],
            },
            "annotations": {
                "readOnlyHint": read_only,
                "destructiveHint": any(action.destructive for action in actions) or deleting in properties,
                "idempotentHint": read_only,
                "openWorldHint": False,
            },
        }


def _always(field: str, actions: list[Action]) -> bool:
    return all(field in required_of(action) for action in actions)


def _line(action: Action, required: list[str]) -> str:
    needs = ", ".join(name for name in required_of(action) if name not in required)
    return f"{action.name}{f'({needs})' if needs else ''}: {action.summary}"


def _said(description: str) -> Schema:
    return {"description": description} if description else {}


def _brief(schema: Schema, hidden: set[str]) -> Schema:
    """Without limits and patterns: they cost tokens on every turn, and a refusal names them when they matter."""
    brief = {key: schema[key] for key in _KEPT if schema.get(key)}
    if "anyOf" in schema:
        brief["anyOf"] = [_brief(each, hidden) for each in schema["anyOf"]]
    if brief.get("type") == "array":
        brief["items"] = _brief(schema.get("items") or {}, hidden)
    if "properties" in schema:
        brief["properties"] = {n: _brief(each, hidden) for n, each in schema["properties"].items() if n not in hidden}
    return brief


def _merge(properties: dict[str, Schema], name: str, schema: Schema) -> None:
    """Of a field that several actions take, the tool states only what holds for them all."""
    known = properties.setdefault(name, schema)
    for key in ("type", "enum", "default"):
        if known.get(key) != schema.get(key):
            known.pop(key, None)
