"""The text of a PDF, page by page."""

import re
import threading
from contextlib import closing
from datetime import datetime

from millpond_services.capture.processors.base import Unreadable
from millpond_services.capture.processors.pages import MOST_TEXT, Pages

# PDFium must not be entered from two threads, even for different documents.
_PDFIUM = threading.Lock()
_DATE = re.compile(r"(?:D:)?(\d{8})(\d{6})?(Z|[+-]\d\d(?:'?\d\d)?)?")
_HYPHEN_AT_LINE_END = re.compile("[\x02\ufffe]")


def read_pdf(data: bytes) -> Pages:
    import pypdfium2

    pages: list[tuple[int | None, str]] = []
    size = 0
    try:
        with _PDFIUM, closing(pypdfium2.PdfDocument(data)) as document:
            for index in range(len(document)):
                with closing(document[index]) as page, closing(page.get_textpage()) as layer:
                    text = layer.get_text_range()
                if (size := size + len(text)) > MOST_TEXT:
                    raise Unreadable(f"oversize: the PDF holds over {MOST_TEXT} characters")
                pages.append((index + 1, _HYPHEN_AT_LINE_END.sub("", text).replace("\r\n", "\n")))
            try:
                about = document.get_metadata_dict()
            except UnicodeDecodeError:
                about = {}
    except pypdfium2.PdfiumError as error:
        if error.err_code in (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY):
            raise Unreadable("encrypted: the PDF needs a password; save a copy without one") from None
        raise Unreadable("corrupt: the PDF is damaged or cut short") from None
    if not any(text.strip() for _, text in pages):
        raise Unreadable("a scan with no text: no page of the PDF has a text layer; run OCR on it first")
    return Pages(pages, about.get("Title", ""), about.get("Author", ""), _date(about.get("CreationDate", "")))


def _date(text: str) -> datetime | None:
    if not (found := _DATE.match(text)):
        return None
    try:
        return datetime.fromisoformat(f"{found[1]}T{found[2] or '00'}{found[3] or ''}".replace("'", ""))
    except ValueError:
        return None
