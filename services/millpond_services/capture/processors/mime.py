"""The headers, text and attachments of a MIME message.

Built on the standard library's plain parser; its newer one takes several times as long over the headers.
"""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from email.errors import HeaderParseError, MissingHeaderBodySeparatorDefect
from email.header import decode_header
from email.message import Message
from email.parser import BytesParser
from email.policy import Compat32
from email.utils import getaddresses, parsedate_to_datetime
from typing import cast

from millpond_services.capture.processors.base import Unreadable
from millpond_services.capture.processors.markup import html_text
from millpond_services.files.text import decode

_WORD = r"=\?[^?\s]{1,40}\?[bBqQ]\?[^?]{0,2000}\?="
_ENCODED_WORDS = re.compile(rf"{_WORD}(?:\s*{_WORD}){{0,200}}")
_HEADER_LINE = re.compile(rb"[\w-]+:")
_ADDRESS = re.compile(r'(?<![^\s<>,;:"(])[^\s<>,;:"()@]+@[^\s<>,;:"()@]+')
_PLACEHOLDER = re.compile(rb"html|browser|view (this|it|online)|web version|plain.text", re.I)
_LONGEST_PARAMETERS = 8000
# Mail programs declare the first and write the second, which extends it.
_WIDER = {
    "us-ascii": None,
    "punycode": None,
    "idna": None,
    "unicode_escape": None,
    "iso-8859-1": "cp1252",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "windows-874": "cp874",
    "ks_c_5601-1987": "cp949",
    "euc-kr": "cp949",
    "shift_jis": "cp932",
    "iso-8859-8-i": "iso-8859-8",
}


class _Raw(Compat32):
    def header_fetch_parse(self, name: str, value: str) -> str:
        # The library reads parameters in time by the square of their length.
        return value[:_LONGEST_PARAMETERS] if name.lower().startswith("content-") else value


_PARSER = BytesParser(policy=_Raw())


def parse(payload: bytes) -> Message:
    payload = payload.removeprefix(b"\xef\xbb\xbf").lstrip()
    message = _PARSER.parsebytes(payload)
    if not any(isinstance(defect, MissingHeaderBodySeparatorDefect) for defect in message.defects):
        return message
    # The library ends the headers at a stray line, or at the space before a colon that RFC 5322 still allows.
    head, *rest = re.split(rb"(\n\r?\n)", payload, maxsplit=1)
    lines = re.sub(rb"(?m)^([\w-]+)[ \t]+:", rb"\1:", head).split(b"\n")
    strays = [line for line in lines if not (_HEADER_LINE.match(line) or line.startswith((b" ", b"\t", b"From ")))]
    # Otherwise the blank line is what is missing, and the stray lines are the body.
    if not rest or len(strays) > 1 or not _HEADER_LINE.match(lines[-1]):
        return message
    head = b"\n".join(b" " + line if line in strays else line for line in lines)
    return _PARSER.parsebytes(b"".join([head, *rest]))


def _decode(data: bytes, charset: str | None) -> str:
    return decode(data, _WIDER.get(charset, charset) if charset else None)


def _unfolded(value: str) -> str:
    text = value if value.isascii() else decode(value.encode(errors="surrogateescape"))
    return text.replace("\r", "").replace("\n", "").strip()


def _decode_words(run: re.Match[str]) -> str:
    try:
        chunks = decode_header(run[0])
    except HeaderParseError:
        return run[0]
    return "".join(
        data if isinstance(data, str) else _decode(data, charset and charset.partition("*")[0])
        for data, charset in chunks
    )


def _decoded(text: str) -> str:
    return _ENCODED_WORDS.sub(_decode_words, text) if "=?" in text else text


def header(message: Message, name: str) -> str:
    return _decoded(_unfolded(message.get(name, "")))


def addresses(message: Message, name: str) -> list[tuple[str, str]]:
    """Each (name, address). A header that does not parse gives what looks like an address, and itself as a name."""
    if not (values := [_unfolded(value) for value in message.get_all(name, ())]):
        return []
    found = [(_decoded(person), address) for person, address in getaddresses(values) if person or address]
    if found and all(_ADDRESS.fullmatch(address) for _, address in found):
        return found
    text = _decoded(", ".join(value for value in values if not value.endswith(":;")))
    plain = [(person, address) for person, address in found if _ADDRESS.fullmatch(address)]
    return [*plain, *(("", address) for address in _ADDRESS.findall(text)), *([] if plain else [(text, "")])]


def sent_at(message: Message) -> datetime | None:
    """By Date, or else by the last server that received it."""
    for text in (header(message, "date"), header(message, "received").rpartition(";")[2]):
        try:
            moment = parsedate_to_datetime(re.sub(r"\([^()]*\)|\s+(?=:)|(?<=:)\s+", "", text[:200]))
        except ValueError, OverflowError:
            continue
        return moment.replace(tzinfo=UTC) if moment.tzinfo is None and "-0000" in text else moment
    return None


def attachment_name(part: Message) -> str:
    if "content-disposition" not in part and "name" not in part.get("content-type", "").lower():
        return ""
    try:
        return _decoded(_unfolded(part.get_filename("")))
    except ValueError, TypeError:
        return "unnamed"


def content(part: Message) -> bytes:
    return cast(bytes | None, part.get_payload(decode=True)) or b""


def part_text(part: Message) -> str:
    text = _decode(content(part), part.get_content_charset()).replace("\r\n", "\n")
    if part.get_content_type() == "text/html":
        return html_text(text)
    if " \n" in text and str(part.get_param("format")).lower() == "flowed":
        return _unflowed(text, str(part.get_param("delsp")).lower() == "yes")
    return text


def _unflowed(text: str, drop_space: bool) -> str:
    """RFC 3676: a space at the end of a line marks a break that the writer did not make."""
    lines = text.split("\n")
    for index, line in enumerate(lines[:-1]):
        following = lines[index + 1]
        soft = line.endswith(" ") and line != "-- " and following and ">" not in (line[0], following[0])
        lines[index] = line[: -1 if drop_space else None] if soft else line + "\n"
    return "".join(lines)


def leaves(part: Message) -> Iterator[Message]:
    """The parts to read, in order: one of each set of alternatives, and an attached message as a whole."""
    kind = part.get_content_type()
    if kind == "multipart/encrypted" or (kind.endswith("pkcs7-mime") and part.get_param("smime-type") != "signed-data"):
        raise Unreadable("encrypted: a PGP or S/MIME message; decrypt it first")
    if not (kind.startswith("multipart/") and part.is_multipart()):
        yield part
        return
    children = [list(leaves(child)) for child in cast(list[Message], part.get_payload())]
    best = max(children, key=_worth, default=None) if kind == "multipart/alternative" else None
    for child in children:
        yield from (leaf for leaf in child if best is None or child is best or _adds_to_body(leaf))


def _adds_to_body(part: Message) -> bool:
    return not is_body(part) and part.get_content_type() not in ("text/enriched", "text/x-amp-html", "text/watch-html")


def is_body(part: Message) -> bool:
    # A multipart whose boundary never comes holds its text directly.
    readable = part.get_content_type() in ("text/plain", "text/html") or part.get_content_maintype() == "multipart"
    return readable and part.get_content_disposition() != "attachment" and not attachment_name(part)


def _worth(alternative: list[Message]) -> int:
    """Plain text is preferred, unless it is blank or only says to look at the HTML."""
    bodies = [part for part in alternative if is_body(part)]
    if not bodies:
        return 0
    if any(part.get_content_type() == "text/html" for part in bodies):
        return 2
    text = b" ".join(map(content, bodies)).strip()
    return 3 if len(text) > 400 or (text and not _PLACEHOLDER.search(text)) else 1
