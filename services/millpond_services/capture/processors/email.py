"""`email`: an RFC 5322 message, or its fields as JSON."""

import re
from collections.abc import Iterator
from email.message import Message
from typing import Any, cast

from millpond.wire.ingest import NewRecord
from millpond.wire.properties import split_property
from millpond_services.capture.processors import mime
from millpond_services.capture.processors.base import Captured, Unreadable
from millpond_services.capture.processors.document import is_document, read_document
from millpond_services.capture.processors.markup import is_html
from millpond_services.capture.processors.payloads import first, read_json, text_of, texts
from millpond_services.capture.processors.quotes import QUOTED, part_reply
from millpond_services.capture.processors.records import Pairs, Records
from millpond_services.capture.processors.splitting import PART_CHARS

_ID = re.compile(r"<([^<>]+)>")
_USUAL_HEADERS = ("from", "to", "subject", "date", "message-id", "content-type", "received")
_TEXT_FILES = (".txt", ".md", ".csv", ".tsv", ".json", ".log", ".ics", ".html", ".htm")
_ATTACHED_CHARS = 8000 * PART_CHARS


def process(captured: Captured) -> Iterator[NewRecord]:
    try:
        yield from _records(captured)
    except RecursionError:
        raise Unreadable("corrupt: its parts or comments are nested too deep") from None


def _records(captured: Captured) -> Iterator[NewRecord]:
    fields = read_json(captured.payload)
    message = _from_fields(fields) if isinstance(fields, dict) else mime.parse(captured.payload)
    if not any(name in message for name in _USUAL_HEADERS):
        raise Unreadable("corrupt: not an RFC 5322 message, for it has none of From, To, Subject and Date")
    subject = mime.header(message, "subject")
    own_id, parents = _ids(message, "message-id"), _ids(message, "references") + _ids(message, "in-reply-to")
    leaves = list(mime.leaves(message))
    body = "\n\n".join(mime.part_text(part) for part in leaves if mime.is_body(part))
    attached, notes = [], []
    room = _ATTACHED_CHARS
    for part in (part for part in leaves if not mime.is_body(part)):
        name = mime.attachment_name(part)
        notes.append(("attachment", name))
        try:
            if room > 0:
                pieces = list(_attached_texts(part, name))
                attached += pieces
                room -= sum(len(text) for text, _ in pieces)
            else:
                notes.append(("unread", f"{name}: oversize: the attachments before it hold too much text"))
        except Unreadable as error:
            notes.append(("unread", f"{name}: {error}"))
    shared = [("subject", subject), *(("message_id", text) for text in own_id[:1])]
    shared += [("in_reply_to", text) for text in parents[-1:]]
    if list_id := mime.header(message, "list-id"):
        shared += [("list", _ids(message, "list-id")[0]), ("list_name", list_id.rpartition("<")[0].strip(' "'))]
    shared += [("label", label) for label in mime.header(message, "x-gmail-labels").split(",")]
    shared += _people(message)
    dates = [mime.sent_at(message), mime.header(message, "date")]
    records = Records(captured, title=subject, thread=[*parents, *own_id, ""][0], dates=dates, shared=shared)
    text, quoted = part_reply(body, subject, bool(parents))
    if not text.strip():
        # A mail without words is still a fact: who sent what, and when.
        text = subject or ", ".join(filter(None, (name for _, name in notes))) or "(no text)"
    yield from records.of(text, found_in=lambda start, _: notes if start == 0 else ())
    for text, properties in attached:
        yield from records.of(text, properties)
    yield from records.rest()
    yield from records.of(quoted, [split_property(QUOTED)])


def _ids(message: Message, name: str) -> list[str]:
    text = mime.header(message, name)
    return ["".join(found.split()) for found in _ID.findall(text)] or text.split()[:1]


def _people(message: Message) -> Iterator[tuple[str, str]]:
    for label in ("from", "to", "cc", "bcc"):
        for name, address in mime.addresses(message, label):
            yield label, address
            yield f"{label}_name", name


def _attached_texts(part: Message, name: str) -> Iterator[tuple[str, Pairs]]:
    own = [("attachment", name)]
    if part.get_content_type() == "message/delivery-status":
        blocks = cast(list[Message], part.get_payload())
        yield "\n\n".join(_header_lines(block, block.keys()[:50]) for block in blocks), own
    elif part.is_multipart():
        for inner in cast(list[Message], part.get_payload()):
            yield from _attached_message(inner, own)
    elif part.get_content_maintype() in ("image", "audio", "video"):
        return
    elif name.lower().endswith(".eml"):
        yield from _attached_message(mime.parse(mime.content(part)), own)
    elif name.lower().endswith((".pdf", ".docx")) or is_document(mime.content(part)):
        for page, text in read_document(mime.content(part)).pages:
            yield text, [*own, ("page", str(page or ""))]
    elif part.get_content_maintype() == "text" or name.lower().endswith(_TEXT_FILES):
        text = mime.part_text(part)
        yield "" if "\0" in text else text, own


def _header_lines(message: Message, names: list[str]) -> str:
    return "\n".join(f"{name}: {mime.header(message, name)}" for name in names if name in message)


def _attached_message(message: Message, own: Pairs) -> Iterator[tuple[str, Pairs]]:
    head = _header_lines(message, ["From", "To", "Date", "Subject"])
    leaves = list(mime.leaves(message))
    yield "\n\n".join([head, *(mime.part_text(part) for part in leaves if mime.is_body(part))]), own
    for part in leaves:
        if not mime.is_body(part):
            name = mime.attachment_name(part)
            try:
                yield from _attached_texts(part, name)
            except Unreadable as error:
                yield name, [("attachment", name), ("unread", f"{name}: {error}")]


def _from_fields(given: dict[str, Any]) -> Message:
    headers = given.get("headers")
    fields = {
        name.lower().replace("_", "-"): value
        for name, value in ((headers if isinstance(headers, dict) else {}) | given).items()
    }
    if raw := text_of(fields, "raw", "rfc822", "mime", "eml"):
        return mime.parse(raw.encode(errors="replace"))
    fields["from"] = first(fields, "from", "sender")
    lines = [
        f"{name}: {' '.join(', '.join(_header_values(fields[name])).split())}\n"
        for name in ("from", "to", "cc", "bcc", "subject", "date", "message-id", "in-reply-to", "references", "list-id")
        if fields.get(name)
    ]
    plain, html = text_of(fields, "text", "body", "content", "plain", "message"), text_of(fields, "html")
    if plain or html:
        kind = "plain" if plain and not is_html(plain) else "html"
        lines.append(f"Content-Type: text/{kind}; charset=utf-8\n\n{plain or html}")
    return mime.parse("".join(lines).encode(errors="replace"))


def _header_values(value: Any) -> Iterator[str]:
    for item in value if isinstance(value, list) else [value]:
        if isinstance(item, dict) and (address := text_of(item, "email", "address")):
            name = text_of(item, "name").replace('"', "'")
            yield f'"{name}" <{address}>'
        else:
            yield from texts(item)
