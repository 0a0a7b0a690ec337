"""`note`: Markdown or plain text, or JSON that holds it."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from millpond.wire.ingest import NewRecord
from millpond_services.capture.processors.base import Captured
from millpond_services.capture.processors.front_matter import split_front_matter
from millpond_services.capture.processors.payloads import first, read_json, read_text, text_of, texts
from millpond_services.capture.processors.records import DATE_FIELDS, Records, file_name
from millpond_services.capture.processors.splitting import headings, without_code

_EXTENSION = re.compile(r"\.(md|markdown|mdx|txt|text|rst|org)$", re.I)
_WIKILINK = re.compile(r"\[\[([^\[\]\n]{1,500})\]\]")
_MARKS = re.compile(
    rf"`[^`\n]{{1,500}}`|{_WIKILINK.pattern}|\]\(<?(?P<path>[^()\n:#>]{{1,500}}\.md)[#>)]"
    r"|(?<!\S)#(?P<tag>\w[\w/-]{0,200})"
)
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_BODY_FIELDS = ("content", "text", "markdown", "body")


def process(captured: Captured) -> Iterator[NewRecord]:
    given = read_json(captured.payload)
    if isinstance(given, dict) and (body_field := next((name for name in _BODY_FIELDS if given.get(name)), None)):
        fields, text = split_front_matter(text_of(given, body_field))
        fields |= {name.lower(): texts(value) for name, value in given.items() if name != body_field}
    else:
        fields, text = split_front_matter(read_text(captured.payload))
    name = file_name(captured)
    stem = _EXTENSION.sub("", name)
    heading = next((words for start, words in headings(text.lstrip()[:500]) if start == 0), "")
    title = " ".join(fields.get("title", ())) or heading or (stem if stem != name else "")
    aliases = _listed(first(fields, "aliases", "alias") or [], r",")
    shared = [("note", known_as) for known_as in (stem, text_of(captured.metadata, "title"), title, *aliases)]
    shared += [("tag", tag.lstrip("#")) for tag in _listed(first(fields, "tags", "tag") or [], r",|\s(?=#)")]
    for label, values in fields.items():
        if label not in ("title", "tags", "tag"):
            shared += [(label, value) for value in values]
        shared += [pair for value in values for target in _WIKILINK.findall(value) for pair in _link(target)]
    dates = [value for label in DATE_FIELDS for value in fields.get(label, ())[:1]] + _DAY.findall(stem)[:1]
    records = Records(captured, title=title, dates=dates, shared=shared)
    prose = without_code(text)
    yield from records.of(text, found_in=lambda start, end: _marks(prose, start, end))
    if not text.strip() and not records.title:
        yield from records.of("\n".join(f"{label}: {', '.join(values)}" for label, values in fields.items()))
    yield from records.rest()


def _listed(values: list[str], separator: str) -> list[str]:
    """A list, or one value that holds several."""
    return [item.strip(" []") for item in re.split(separator, values[0])] if len(values) == 1 else values


def _marks(prose: str, start: int, end: int) -> Iterator[tuple[str, str]]:
    # A link that a cut divides belongs to the part where it starts.
    for mark in _MARKS.finditer(prose, start, end + 512):
        if mark.start() >= end:
            return
        if mark["tag"] and not mark["tag"].isdigit():
            yield "tag", mark["tag"]
        elif target := mark[1] or unquote(mark["path"] or ""):
            yield from _link(target)


def _link(target: str) -> list[tuple[str, str]]:
    """`note` is what the linked note carries too, so the two share a property."""
    path = re.split(r"\\?\||#", target, maxsplit=1)[0]
    name = _EXTENSION.sub("", path.rpartition("/")[2].strip())
    return [("note", name), ("links_to", name)]
