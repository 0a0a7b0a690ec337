"""Reading an export."""

import codecs

import pytest

from millpond.errors import MillpondError
from millpond_services.peers.export_file import read_batches

HEADER = b'{"millpond_export":1}'
CHANGE = b'{"event_type":"sr_deleted","sr_id":"sr_%032d","lane":"a","at":"2026-10-05T16:00:00Z"}' % 0


def test_a_byte_order_mark_windows_line_ends_and_blank_lines_change_nothing():
    clean = list(read_batches([HEADER, CHANGE, b'{"changes":1}']))
    saved = [codecs.BOM_UTF8 + HEADER + b"\r\n", b"\r\n", CHANGE + b"\r\n", b'{"changes": 1}\r\n', b"\r\n"]
    assert list(read_batches(saved)) == clean
    assert [[copy.event_type for copy in batch] for batch in clean] == [["sr_deleted"]]


def test_batches_fit_a_call():
    assert [len(batch) for batch in read_batches([HEADER, *[CHANGE] * 4001, b'{"changes":4001}'])] == [2000, 2000, 1]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([], "header"),
        ([b'{"content":"a record"}'], "millpond ingest"),
        ([b'{"millpond_export":2}'], "format 2"),
        ([HEADER, CHANGE], "cut short"),
        ([HEADER, CHANGE[:40]], "line 2: .*JSON"),
        ([HEADER, CHANGE.replace(b"Z", b"")], "line 2: .*`at`"),
        ([HEADER, CHANGE, b'{"changes":2}'], "line 3: .*holds 1"),
        ([HEADER, b'{"changes":0}', HEADER], "one export at a time"),
    ],
)
def test_a_damaged_file_is_refused_with_the_cause(lines, message):
    with pytest.raises(MillpondError, match=message):
        list(read_batches(lines))
