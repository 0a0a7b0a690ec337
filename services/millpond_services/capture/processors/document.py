"""`document`: a PDF or DOCX."""

from collections.abc import Iterator

from millpond.wire.ingest import NewRecord
from millpond_services.capture.processors.base import Captured, Unreadable
from millpond_services.capture.processors.pages import Pages
from millpond_services.capture.processors.pdf import read_pdf
from millpond_services.capture.processors.records import Records, file_name
from millpond_services.capture.processors.word import read_docx

_OFFICE_CONTAINER = b"\xd0\xcf\x11\xe0"
_NO_TITLE = ("", "untitled", "word document", "(anonymous)")


def process(captured: Captured) -> Iterator[NewRecord]:
    document = read_document(captured.payload)
    name = file_name(captured)
    stem = name.rpartition(".")[0] if name.lower().endswith((".pdf", ".docx")) else ""
    title = stem if document.title.strip().lower() in _NO_TITLE else document.title
    shared = [("author", document.author), ("file", name if stem else "")]
    if blank := [str(page) for page, text in document.pages if page and not text.strip()]:
        listed = ", ".join(blank[:50]) + (" and more" if blank[50:] else "")
        shared.append(("unread", f"no text on page {listed}"))
    records = Records(captured, title=title, dates=[document.created], shared=shared)
    for page, text in document.pages:
        yield from records.of(text, [("page", str(page or ""))])
    yield from records.rest()


def is_document(data: bytes) -> bool:
    return data.startswith(b"%PDF-") or (data.startswith(b"PK") and b"word/document.xml" in data)


def read_document(data: bytes) -> Pages:
    if data.startswith(b"PK"):
        return read_docx(data)
    if b"%PDF-" in data[:1024]:
        return read_pdf(data)
    if data.startswith(_OFFICE_CONTAINER):
        if "EncryptedPackage".encode("utf-16-le") in data:
            raise Unreadable("encrypted: the DOCX needs a password; save a copy without one")
        raise Unreadable("encrypted, or in Word's old format: save it as a DOCX without a password")
    raise Unreadable('corrupt: neither PDF nor DOCX; send a file with "encoding": "base64", and text as a `note`')
