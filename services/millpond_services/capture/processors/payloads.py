"""Reads a payload as text or JSON, and the fields of JSON by their usual names."""

import json
from collections.abc import Mapping
from typing import Any

from millpond_services.capture.processors.base import Unreadable
from millpond_services.files.text import decode


def read_text(payload: bytes) -> str:
    text = decode(payload)
    # A stray NUL is dropped later; many mean that this never was text.
    if text.count("\0") + text.count("\ufffd") > max(3, len(text) // 10):
        raise Unreadable("corrupt: binary data, not text")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_json(payload: bytes) -> Any:
    """The object or array that `payload` is; None if it is anything else."""
    if not payload[:256].lstrip(b"\xef\xbb\xbf \t\r\n").startswith((b"{", b"[")):
        return None
    try:
        return json.loads(payload)
    except ValueError, RecursionError:
        return None


def first(fields: Mapping[str, Any], *names: str) -> Any:
    """The first of these fields that holds something."""
    return next((fields[name] for name in names if fields.get(name) not in (None, "", [], {})), None)


def texts(value: Any, depth: int = 4) -> list[str]:
    """The text of a scalar, of each item of a list, or of an object such as {"name": ...}."""
    if value is None or not depth:
        return []
    if isinstance(value, list):
        return [text for item in value for text in texts(item, depth - 1)]
    if isinstance(value, dict):
        return texts(first(value, "text", "value", "name", "term", "href", "url", "email"), depth - 1)
    return [value if isinstance(value, str) else json.dumps(value)]


def text_of(fields: Mapping[str, Any], *names: str) -> str:
    return "\n\n".join(texts(first(fields, *names)))
