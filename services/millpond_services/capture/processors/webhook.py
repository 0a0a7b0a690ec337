"""`webhook`: any JSON, as a line of `name: value` for each leaf."""

from collections.abc import Iterator

from millpond.json_leaves import split_leaves
from millpond.wire.ingest import NewRecord
from millpond_services.capture.processors.base import Captured
from millpond_services.capture.processors.payloads import read_text
from millpond_services.capture.processors.records import DATE_FIELDS, Records

# Every leaf is in the text; the first short ones are also properties.
_PROPERTIES, _SHORT = 64, 200


def process(captured: Captured) -> Iterator[NewRecord]:
    text = read_text(captured.payload)
    leaves, rest = split_leaves(text)
    if rest.strip():
        leaves = []
    # A name is repeated for each item of its list, so a long one is written in full only once.
    lines, last = [], None
    for name, value in leaves:
        lines.append(value if len(name) > _SHORT and name == last else f"{name}: {value}")
        last = name
    named = {name[:_SHORT].lower(): value for name, value in reversed(leaves)}
    shared = [(name, value) for name, value in leaves if len(name) + len(value) <= _SHORT][:_PROPERTIES]
    records = Records(captured, dates=map(named.get, (*DATE_FIELDS, "ts")), shared=shared)
    yield from records.of("\n".join(lines) or text)
    yield from records.rest()
