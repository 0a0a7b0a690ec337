"""HTML as the text that a reader sees, with Markdown's marks for headings, lists and quotes."""

import re
from html import unescape
from typing import TYPE_CHECKING

from millpond_services.capture.processors.base import Unreadable

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser, LexborNode

_UNSEEN = frozenset({"script", "style", "head", "title", "template", "svg", "iframe", "select", "-comment"})
_HEADINGS = {f"h{level}": "#" * level + " " for level in range(1, 7)}
_BREAKS = dict.fromkeys(("div", "tr", "li", "dt", "dd", "caption", "figcaption", "summary", "address", "center"), 1) | (
    dict.fromkeys((*_HEADINGS, "p", "pre", "table", "ul", "ol", "dl", "hr", "blockquote", "figure", "details"), 2)
    | dict.fromkeys(("section", "article", "main", "header", "footer", "aside", "nav", "form", "fieldset"), 2)
)
_SPACES = re.compile(r"[\s\u200b\ufeff]+")
_TAG = re.compile(
    r"</(?:p|div|a|b|i|em|strong|span|li|td|h[1-6]|body|html|article)>|<(?:br ?/?|p)>|"
    r"\A\s*<(?:!doctype h|!--|\?xml|(?:html|head|meta|title|body|div|p|img|table|h1)[\s>])",
    re.I,
)
# Every tag but those that have no end, or need none.
_NESTING = re.compile(
    r"<(/?)(?!(?:area|base|br|col|embed|hr|img|input|link|meta|param|source|track|wbr|p|li|d[dt]|t[dhr]|option|a)\b)"
    r"[a-z][^<>]*+(?<!/)>",
    re.I,
)
_SAYS_WHO_WROTE = re.compile(r"\d:\d\d.*:$")
_DEEPEST = 5000


def is_html(text: str) -> bool:
    return _TAG.search(text) is not None


def check_depth(html: str) -> None:
    """Parsing takes time by the square of the depth."""
    if html.count("<") > _DEEPEST:
        depth = 0
        for closes in _NESTING.findall(html):
            depth = max(depth - 1, 0) if closes else depth + 1
            if depth > _DEEPEST:
                raise Unreadable(f"oversize: HTML nested over {_DEEPEST} deep")


def parse(html: str) -> LexborHTMLParser:
    from selectolax.lexbor import LexborHTMLParser

    check_depth(html)
    return LexborHTMLParser(html.encode(errors="replace"))


def html_text(html: str) -> str:
    return node_text(parse(html).body) if ">" in html else " ".join(unescape(html).split())


def node_text(root: LexborNode | None) -> str:
    """Only a quote from another mail gets `>`: mail programs also use `blockquote` to indent the writer's own words."""
    page = _Page()
    stack: list[LexborNode | tuple[int, bool, bool]] = [root] if root is not None else []
    while stack:
        node = stack.pop()
        if isinstance(node, tuple):
            page.end_line(node[0])
            _, page.quoted, page.verbatim = node
        elif (tag := node.tag) == "-text":
            page.line.append(node.text_content or "")
        elif tag == "br":
            page.end_line(page.gap + 1 if not "".join(page.line).strip() else 1)
        elif tag not in _UNSEEN:
            if tag in _BREAKS:
                page.end_line(_BREAKS[tag])
                stack.append((_BREAKS[tag], page.quoted, page.verbatim))
                page.mark = "- " if tag == "li" else _HEADINGS.get(tag, page.mark)
                page.verbatim |= tag == "pre"
                page.quoted |= tag == "blockquote" and _cites(node, page.done[-1] if page.done else "")
            elif tag in ("td", "th") and "".join(page.line[-3:]).strip():
                page.line.append(" | ")
            child = node.last_child
            while child is not None:
                stack.append(child)
                child = child.prev
    page.end_line(1)
    return "".join(page.done).strip("\n")


def _cites(node: LexborNode, line_before: str) -> bool:
    attributes = node.attributes
    marked = attributes.get("type") == "cite" or "quote" in (attributes.get("class") or "")
    return marked or _SAYS_WHO_WROTE.search(line_before[-300:]) is not None


class _Page:
    def __init__(self) -> None:
        self.done: list[str] = []
        self.line: list[str] = []
        self.mark = ""
        self.gap = 0
        self.quoted = self.verbatim = False

    def end_line(self, gap: int) -> None:
        if self.line:
            text = "".join(self.line)
            self.line.clear()
            if text := text.rstrip() if self.verbatim else _SPACES.sub(" ", text).strip(" |"):
                text = "> " + text.replace("\n", "\n> ") if self.quoted else self.mark + text
                self.done += ["\n" * min(self.gap, 2), text]
                self.mark, self.gap = "", 0
        self.gap = max(self.gap, gap)
