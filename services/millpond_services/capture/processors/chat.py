"""`chat`: a conversation from a ChatGPT or Claude export, or any list of messages."""

from collections.abc import Iterator
from typing import Any

from millpond.wire.ingest import NewRecord
from millpond_services.capture.processors.base import Captured, Unreadable
from millpond_services.capture.processors.payloads import first, read_json, read_text, text_of, texts
from millpond_services.capture.processors.records import DATE_FIELDS, Records

_TIMES = ("create_time", *DATE_FIELDS)
_MESSAGE_FIELDS = ("mapping", "chat_messages", "messages")


def process(captured: Captured) -> Iterator[NewRecord]:
    conversations = _conversations(captured.payload)
    for index, conversation in enumerate(conversations):
        thread = captured.uri if len(conversations) == 1 else f"{captured.uri}#{index}"
        title = text_of(conversation, "title", "name")
        records = Records(captured, title=title, thread=thread, dates=map(conversation.get, _TIMES))
        date = None
        for message in _messages(conversation):
            # A turn without a time follows the one before it, not the start of the conversation.
            date = first(message, *_TIMES) or date
            if (text := _said(message)).strip():
                role = _role(message)
                yield from records.of(f"{role}: {text}" if role else text, [("role", role)], date)
            for attachment in _objects(message.get("attachments")):
                own = [("attachment", text_of(attachment, "file_name")[:200])]
                yield from records.of(text_of(attachment, "extracted_content"), own, date)
        yield from records.rest()


def _conversations(payload: bytes) -> list[dict[str, Any]]:
    given = read_json(payload)
    if given is None and not payload.lstrip().startswith((b"{", b"[{")):
        return [{"messages": [{"text": read_text(payload)}]}]
    found = _objects(given if isinstance(given, list) else [given])
    if found and all(any(isinstance(item.get(name), list | dict) for name in _MESSAGE_FIELDS) for item in found):
        return found
    if any(map(_said, found)):
        return [{"messages": found}]
    raise Unreadable("corrupt: a conversation is JSON with `mapping` (ChatGPT), `chat_messages` (Claude) or `messages`")


def _objects(value: Any) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _messages(conversation: dict[str, Any]) -> list[dict[str, Any]]:
    mapping = conversation.get("mapping")
    if not isinstance(mapping, dict):
        listed = first(conversation, "chat_messages", "messages")
        return _objects([{"text": item} if isinstance(item, str) else item for item in listed or ()])
    nodes = {name: node for name, node in mapping.items() if isinstance(node, dict)}
    # ChatGPT keeps a tree, in which each edit and retry is a branch. The one on the screen ends at `current_node`.
    name = str(conversation.get("current_node"))
    if name not in nodes or not nodes[name].get("parent"):
        return _objects([node.get("message") for node in nodes.values()])
    branch = []
    while (node := nodes.pop(name, None)) is not None:
        branch.append(node.get("message"))
        name = str(node.get("parent"))
    return _objects(branch[::-1])


def _role(message: dict[str, Any]) -> str:
    author = first(message, "role", "sender", "author", "speaker", "from", "name")
    role = (text_of(author, "role", "name") if isinstance(author, dict) else " ".join(texts(author)))[:100]
    return "user" if role == "human" else role


def _said(message: dict[str, Any]) -> str:
    about, content = message.get("metadata"), message.get("content")
    if isinstance(about, dict) and about.get("is_visually_hidden_from_conversation"):
        return ""
    if isinstance(content, dict):
        content = first(content, "parts", "text", "result")
    pieces = content if isinstance(content, list) else [content]
    said = [piece.get("text") if isinstance(piece, dict) else piece for piece in pieces]
    return "\n\n".join(text for text in said if isinstance(text, str) and text) or text_of(message, "text", "message")
