"""Runs processors and file readers without an engine, and makes small documents for them."""

import importlib
import io
import json

import msgspec

from millpond.config.load import load_config
from millpond.wire.common import decode
from millpond.wire.ingest import NewRecord
from millpond_services.capture.processors.base import Captured
from millpond_services.files.items import Capture, Skipped
from millpond_services.files.read import read_file
from millpond_services.ingest_body import read_record

SETTINGS = load_config().settings


def run(source_type, payload, uri="test:1", timezone="UTC", **metadata):
    """The records of a payload, each checked as intake checks it."""
    if not isinstance(payload, bytes):
        payload = (payload if isinstance(payload, str) else json.dumps(payload)).encode(errors="surrogatepass")
    module = importlib.import_module(f"millpond_services.capture.processors.{source_type.replace('-', '_')}")
    records = list(module.process(Captured(source_type, uri, payload, metadata, "default", timezone)))
    for record in records:
        read_record(decode(msgspec.json.encode(record), NewRecord), SETTINGS)
    return records


def records_of_file(path):
    items = [item for item in read_file(path) if not isinstance(item, Skipped)]
    assert all(isinstance(item, Capture) for item in items), items
    return [record for item in items for record in run(item.source_type, item.payload, item.uri)]


def text_of(records):
    return "\n".join(record.content for record in records)


def values(record, label):
    return [text.partition(":")[2] for text in record.properties if text.startswith(f"{label}:")]


def pdf(*pages, info="", locked=False):
    """One line of text a page. `locked` asks for a password that nobody knows."""
    kids = " ".join(f"{5 + 2 * index} 0 R" for index in range(len(pages)))
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>",
        f"<< {info} >>",
        f"<< /Filter /Standard /V 1 /R 2 /P -4 /O <{'11' * 32}> /U <{'22' * 32}> >>",
    ]
    for index, text in enumerate(pages):
        stream = f"BT /F 12 Tf 50 700 Td ({text}) Tj ET" if text else "0 0 100 100 re f"
        objects += [
            f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Contents {6 + 2 * index} 0 R "
            "/Resources << /Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >> >> >>",
            f"<< /Length {len(stream)} >>\nstream\n{stream}\nendstream",
        ]
    body, table = "%PDF-1.4\n", "0000000000 65535 f \n"
    for number, text in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{text}\nendobj\n"
    size = len(objects) + 1
    trailer = f"/Size {size} /Root 1 0 R /Info 3 0 R" + (" /Encrypt 4 0 R /ID [<00> <00>]" if locked else "")
    return f"{body}xref\n0 {size}\n{table}trailer\n<< {trailer} >>\nstartxref\n{len(body)}\n%%EOF\n".encode()


def docx(fill):
    """`fill` is given the python-docx document."""
    import docx

    fill(document := docx.Document())
    document.save(file := io.BytesIO())
    return file.getvalue()
