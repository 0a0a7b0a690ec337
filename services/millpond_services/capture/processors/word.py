"""The text of a DOCX: paragraphs, tables and text boxes in order, then notes, comments, headers and footers."""

import io
import re
import zipfile
from collections.abc import Iterator
from typing import Any

from millpond_services.capture.processors.base import Unreadable
from millpond_services.capture.processors.pages import MOST_TEXT, Pages

_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_MATH_TEXT = "{http://schemas.openxmlformats.org/officeDocument/2006/math}t"
# A second copy of a text box for older programs, text that was moved away, and tab stops.
_REPEATS = ("{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback", f"{_W}moveFrom", f"{_W}tabs")
_SIGNS = {f"{_W}tab": "\t", f"{_W}br": "\n", f"{_W}cr": "\n", f"{_W}noBreakHyphen": "-"}
_ASIDES = ("/footnotes", "/endnotes", "/comments", "/header", "/footer")
_HEADING = re.compile(r"heading ([1-6])|title", re.I)


def read_docx(data: bytes) -> Pages:
    try:
        _check_size(data)
        found = _read(data)
    except Unreadable:
        raise
    except Exception:  # The zip, XML and DOCX libraries have no common error for a damaged file.
        raise Unreadable("corrupt: not a DOCX, or a damaged one") from None
    if not any(text.strip() for _, text in found.pages):
        raise Unreadable("no text: the DOCX is empty, or a scan that needs OCR")
    return found


def _check_size(data: bytes) -> None:
    """The sizes that a zip declares can be trusted, because `zipfile` unpacks no more."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = archive.infolist()
    if any(member.flag_bits & 1 for member in members):
        raise Unreadable("encrypted: the DOCX needs a password; save a copy without one")
    if sum(member.file_size for member in members) > MOST_TEXT + len(data):
        raise Unreadable(f"oversize: the DOCX unpacks to over {MOST_TEXT >> 20} MiB, like a zip bomb")


def _read(data: bytes) -> Pages:
    import docx
    from docx.oxml.parser import parse_xml

    document = docx.Document(io.BytesIO(data))
    levels = {
        style.style_id: int(found[1] or 1)
        for style in document.styles
        if (found := _HEADING.fullmatch(style.name or ""))
    }
    pages: list[tuple[int | None, str]] = list(enumerate(_pages(document.element.body, levels), 1))
    asides = (
        "".join(_pages(parse_xml(link.target_part.blob), {}))
        for link in document.part.rels.values()
        if link.reltype.endswith(_ASIDES) and not link.is_external
    )
    pages.append((None, "".join(dict.fromkeys(asides))))
    # Without this part the library makes one up, dated now.
    if not any(link.reltype.endswith("/core-properties") for link in document.part.package.rels.values()):
        return Pages(pages, "", "", None)
    about = document.core_properties
    return Pages(pages, about.title, about.author, about.created)


def _pages(body: Any, levels: dict[str, int]) -> Iterator[str]:
    """A DOCX has no pages of its own: it has forced breaks, and marks where Word last broke them."""
    from lxml.etree import iterwalk

    pieces: list[str] = []
    cells, has_text = 0, False
    walker = iterwalk(body, events=("start", "end"))
    for event, element in walker:
        tag = element.tag
        if event == "end":
            if tag == f"{_W}p":
                pieces.append(" " if cells else "\n\n")
            elif tag == f"{_W}tc":
                cells -= 1
                pieces.append("| " if element.getnext() is not None else "\n")
            elif tag == f"{_W}tbl":
                pieces.append("\n")
        elif tag in (f"{_W}t", _MATH_TEXT):
            pieces.append(element.text or "")
            has_text = True
        elif _breaks_page(element, has_text):
            # A heading's mark comes before the break in its first run, and belongs with its words.
            mark = [pieces.pop()] if pieces and pieces[-1].endswith("# ") else []
            yield "".join(pieces)
            pieces, has_text = mark, False
        elif tag in _SIGNS:
            pieces.append(_SIGNS[tag])
        elif tag == f"{_W}tc":
            cells += 1
        elif tag == f"{_W}pStyle" and not cells and (level := levels.get(element.get(f"{_W}val"))):
            pieces.append("#" * level + " ")
        elif tag in _REPEATS:
            walker.skip_subtree()
    yield "".join(pieces)


def _breaks_page(element: Any, has_text: bool) -> bool:
    if element.tag == f"{_W}br":
        return bool(element.get(f"{_W}type") == "page")
    # Word also leaves its mark after a forced break, which must not count twice.
    marks = (f"{_W}lastRenderedPageBreak", f"{_W}pageBreakBefore")
    return has_text and element.tag in marks and element.get(f"{_W}val") not in ("0", "false")
