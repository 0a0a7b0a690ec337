"""`article`: a web page or plain text, or JSON that holds one."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from millpond.wire.ingest import NewRecord
from millpond_services.capture.processors import markup
from millpond_services.capture.processors.base import Captured, Unreadable
from millpond_services.capture.processors.payloads import first, read_json, read_text, text_of
from millpond_services.capture.processors.records import DATE_FIELDS, Records, labelled

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser, LexborNode

_CHROME = (
    "nav, body > header:not(:has(h1)), body > footer, body > aside, noscript, dialog, button:not(h2 *, h3 *), "
    "[role=navigation], [role=banner]:not(:has(h1)), [role=contentinfo], [role=complementary], [role=dialog]"
)
_CHROME_NAME = re.compile(
    r"(?<!\S)((site|page|main|top|global)[-_]?)?(nav(bar|igation)?|menu|sidebar|footer|breadcrumbs?|ads?|advert\w*|"
    r"(cookie|share|social|related|subscribe|newsletter)[-_][\w-]+)(?!\S)",
    re.I,
)
_MOST_CANDIDATES = 200
_DATES = ("article:published_time", "datepublished", "date", "dc.date", "dcterms.created", "citation_date")
_STRUCTURED_DATE = re.compile(r'"datePublished"\s*:\s*"([^"]{1,64})"')


def process(captured: Captured) -> Iterator[NewRecord]:
    given = read_json(captured.payload)
    body = text_of(given, "html", "content", "text", "body", "markdown") if isinstance(given, dict) else ""
    fields = given if body else {}
    if not body and b"charset" in captured.payload[:1024].lower() and not _is_utf8(captured.payload):
        from selectolax.lexbor import LexborHTMLParser

        markup.check_depth(captured.payload.decode("latin-1"))
        body = LexborHTMLParser(captured.payload, encoding=True).html or ""
    text = body or read_text(captured.payload)
    if markup.is_html(text):
        page = markup.parse(text)
        fields = _about(page) | fields
        text = _main_text(page)
    shared = [*labelled("author", first(fields, "author", "byline")), *labelled("url", first(fields, "url", "link"))]
    shared += [*labelled("site", fields.get("site")), *labelled("tag", first(fields, "tags", "keywords"))]
    records = Records(captured, title=text_of(fields, "title"), dates=map(fields.get, DATE_FIELDS), shared=shared)
    if not text.strip() and not records.title:
        raise Unreadable("no text: the page is empty, or is drawn by scripts")
    yield from records.of(text)
    yield from records.rest()


def _is_utf8(data: bytes) -> bool:
    """Text that was sent as text is UTF-8 by now, whatever its `meta` still declares."""
    return data.decode(errors="replace").encode() == data


def _about(page: LexborHTMLParser) -> dict[str, Any]:
    meta: dict[str, Any] = {}
    for node in page.css("meta[content]"):
        name = first(node.attributes, "property", "name", "itemprop")
        meta.setdefault(str(name).lower(), node.attributes["content"])
    title = page.css_first("head title") or page.css_first("h1")
    scripts = "".join(node.text() for node in page.css('script[type="application/ld+json"]'))
    time, canonical = page.css_first("article time[datetime]"), page.css_first("link[rel=canonical]")
    return {
        "title": meta.get("og:title") or (title.text() if title else ""),
        "author": first(meta, "author", "article:author", "dc.creator"),
        "site": meta.get("og:site_name"),
        "url": canonical.attributes.get("href") if canonical else meta.get("og:url"),
        "keywords": (meta.get("keywords") or "").split(","),
        "updated": first(meta, *_DATES)
        or next(iter(_STRUCTURED_DATE.findall(scripts)), None)
        or (time.attributes["datetime"] if time else None),
    }


def _main_text(page: LexborHTMLParser) -> str:
    """The page less its menus. No cut may take most of the text: a little clutter does less harm than a loss."""
    _remove(page.css(_CHROME))
    size = len(markup.node_text(page.body))
    named = [
        node
        for node in page.css("div, ul, section, aside, footer, td")
        if _CHROME_NAME.search(f"{node.attributes.get('class')} {node.id}"[:500])
    ]
    _remove([node for node in named[:_MOST_CANDIDATES] if len(markup.node_text(node)) * 2 < size])
    for selector in ("main, [role=main]", "article"):
        if len(nodes := page.css(selector)) == 1 and len(text := markup.node_text(nodes[0])) * 4 >= size:
            return text
    whole = markup.node_text(page.body)
    _remove(list(_menus(page)))
    text = markup.node_text(page.body)
    return text if len(text) * 2 >= len(whole) else whole


def _menus(page: LexborHTMLParser) -> Iterator[LexborNode]:
    """Blocks of nothing but short links, above the first heading or paragraph."""
    blocks = {}
    for node in page.css("a[href], h1, h2, p"):
        if node.tag != "a":
            break
        block = node.parent
        if block is not None and block.tag == "li":
            block = block.parent
        if block is not None and block.tag != "body":
            blocks[block.mem_id] = block
    for block in list(blocks.values())[:_MOST_CANDIDATES]:
        links = [sum(map(str.isalnum, link.text())) for link in block.css("a")]
        if len(links) > 1 and max(links) <= 30 and sum(links) == sum(map(str.isalnum, block.text())):
            yield block


def _remove(nodes: list[LexborNode]) -> None:
    # Inner nodes go first, and a node that two selectors match goes once.
    for node in reversed({node.mem_id: node for node in nodes}.values()):
        node.decompose()
