"""Tells what the values of a JSON file are: records, conversations, or some other document."""

import json
from itertools import chain, islice
from typing import Any

from millpond_services.files.fields import CONTENT_NAMES, field_name, object_record
from millpond_services.files.items import BadFile, Capture
from millpond_services.files.json_values import Values
from millpond_services.files.names import Names, digest

_EXPORTS = {"mapping": "https://chatgpt.com/c/", "chat_messages": "https://claude.ai/chat/"}


def holds_records(values: Values) -> bool:
    """Whether the first values are records or conversations, or are too damaged to tell."""
    sample = [value for _, value in islice(values, 20)]
    return not sample or any(
        isinstance(value, BadFile) or (isinstance(value, dict) and (_is_chat(value) or _is_record(value)))
        for value in sample
    )


def _is_record(value: dict[str, Any]) -> bool:
    fields = {field_name(name): held for name, held in value.items()}
    if isinstance(batch := fields.get("records"), list):
        return any(isinstance(record, dict) and _is_record(record) for record in batch[:20])
    return any(isinstance(fields.get(name), str) for name in CONTENT_NAMES[:3])


def _is_chat(value: Any) -> bool:
    if not isinstance(value, dict) or "content" in value:
        return False
    mapping = value.get("mapping")
    if isinstance(mapping, dict):
        return "current_node" in value or any(isinstance(node, dict) and "message" in node for node in mapping.values())
    messages = value.get("messages")
    spoken = isinstance(messages, list) and any(isinstance(item, dict) and "role" in item for item in messages)
    return spoken or isinstance(value.get("chat_messages"), list)


def json_records(values: Values, uri: str) -> Values:
    names, seen = Names(uri), set[str]()
    for line, value in values:
        if isinstance(value, BadFile):
            yield line, value
        elif _is_chat(value):
            yield line, _conversation(value, names, seen)
        else:
            is_batch = isinstance(value, dict) and isinstance(value.get("records"), list)
            lane = [("lane", value["lane"])] if is_batch and "lane" in value else []
            for given in value["records"] if is_batch else value if isinstance(value, list) else [value]:
                try:
                    yield line, dict(chain(lane, object_record(given).items()))
                except BadFile as error:
                    yield line, error


def _conversation(value: dict[str, Any], names: Names, seen: set[str]) -> Capture:
    """An export's conversation is named by its address, so that a later export updates it."""
    payload = json.dumps(value, separators=(",", ":")).encode()
    name = str(value.get("conversation_id") or value.get("uuid") or value.get("id") or "")
    site = next((site for field, site in _EXPORTS.items() if field in value), None)
    if site and name.isascii() and name.isprintable() and 0 < len(name) <= 200 and name not in seen:
        seen.add(name)
        return Capture("chat", site + name, payload)
    return Capture("chat", names.next(name or digest(payload)), payload)
