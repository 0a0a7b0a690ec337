"""`webhook`: any JSON, as a line of `name: value` for each leaf."""

import io
from collections.abc import Iterator

from millpond.json_leaves import stream_leaves
from millpond.wire.ingest import NewRecord
from millpond_services.capture.processors.base import Captured
from millpond_services.capture.processors.payloads import read_text
from millpond_services.capture.processors.records import DATE_FIELDS, Records

# Every leaf is in the text; the first short ones are also properties.
_PROPERTIES, _SHORT = 64, 200
_DATES = (*DATE_FIELDS, "ts")


def process(captured: Captured) -> Iterator[NewRecord]:
    text = read_text(captured.payload)
    leaves, rest = stream_leaves(text)
    # A payload may hold millions of leaves, so only their text is kept.
    lines, last = io.StringIO(newline=""), None
    dates: dict[str, str] = {}
    shared: list[tuple[str, str]] = []
    for name, value in () if rest.strip() else leaves:
        # A name is repeated for each item of its list, so a long one is written in full only once.
        lines.write(f"{value}\n" if len(name) > _SHORT and name == last else f"{name}: {value}\n")
        last = name
        if (lowered := name[:_SHORT].lower()) in _DATES:
            dates.setdefault(lowered, value)
        if len(shared) < _PROPERTIES and len(name) + len(value) <= _SHORT:
            shared.append((name, value))
    records = Records(captured, dates=map(dates.get, _DATES), shared=shared)
    yield from records.of(lines.getvalue()[:-1] or text)
    yield from records.rest()
