import io
import zipfile

import pytest

from millpond_services.capture.processors.base import Unreadable
from tests.support.processing import docx, pdf, run, values


def bomb():
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("word/document.xml", bytes(70 << 20))
    return file.getvalue()


def test_a_pdf_is_read_by_page_and_a_page_without_text_is_named():
    first, third = run(
        "document", pdf("otter", "", "heron", info="/Title (Survey) /CreationDate (D:20260302100000+01'00')")
    )
    assert (first.content, first.occurred_at) == ("Survey\n\notter", "2026-03-02T10:00:00+01:00")
    assert (third.content, values(third, "page"), values(third, "unread")) == ("heron", ["3"], ["no text on page 2"])


def test_a_docx_is_read_with_its_headings_tables_breaks_and_footer():
    def fill(document):
        document.add_heading("Counts", 2)
        cells = document.add_table(1, 2).rows[0].cells
        cells[0].text, cells[1].text = "otter", "4"
        document.add_page_break()
        document.add_paragraph("heron")
        document.sections[0].footer.paragraphs[0].text = "Draft"

    records = run("document", docx(fill), "file:///d/Survey.docx")
    assert [(record.content, values(record, "page")) for record in records] == [
        ("Survey\n\n## Counts\n\notter | 4", ["1"]),
        ("heron", ["2"]),
        ("Draft", []),
    ]


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: pdf("", ""), "a scan with no text"),
        (lambda: pdf("otter", locked=True), "encrypted"),
        (lambda: pdf("otter")[:100], "corrupt"),
        (lambda: b"plain words", "corrupt"),
        (lambda: docx(lambda document: None)[:5000], "corrupt"),
        (lambda: docx(lambda document: None), "no text"),
        (lambda: b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "encrypted"),
        (bomb, "oversize"),
    ],
)
def test_what_cannot_be_read_is_named(make, reason):
    with pytest.raises(Unreadable, match=reason):
        run("document", make())
