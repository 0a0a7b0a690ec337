import tempfile
from compression import zstd

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from millpond.errors import SetupError
from millpond.wire.audit import Event
from millpond_services.archive import checking, merging
from millpond_services.archive.lines import Line, fingerprint
from millpond_services.archive.segments import DamagedSegment, Range, Segment, Segments


def event(seq, history="a"):
    return Event(seq=seq, event_type="sr_deleted", at="2026-10-05T00:00:00+00:00", sr_id=f"sr_{history * 24}{seq:08x}")


def segment(first, last, history="a"):
    lines = [msgspec.json.encode(Line(event(seq, history))) + b"\n" for seq in range(first, last + 1)]
    return Segment(first, fingerprint(event(first - 1, history)) if first > 1 else "", lines)


def lines_in(segments):
    lines = []
    for each in segments.listing().chain:
        lines += segments.read(each).after(len(lines))
    return lines


def test_no_flipped_bit_or_lost_tail_gives_other_lines(tmp_path):
    segments, whole = Segments(tmp_path), segment(1, 3)
    segments.write(whole)
    path = tmp_path / "segments" / whole.range.name
    good = path.read_bytes()
    flipped = [good[:at] + bytes([good[at] ^ 1 << at % 8]) + good[at + 1 :] for at in range(len(good))]
    for data in flipped + [good[:at] for at in range(len(good))]:
        path.write_bytes(data)
        try:
            assert segments.read(whole.range) == whole
        except DamagedSegment as error:
            assert path.name in str(error)


def test_a_newer_format_is_refused_rather_than_called_damaged(tmp_path):
    Segments(tmp_path).shelf.write(Range(1, 1).name, [zstd.compress(b'{"format":2}\n')])
    with pytest.raises(SetupError, match="archive format 2"):
        Segments(tmp_path).read(Range(1, 1))


def test_single_writes_stay_a_few_files(tmp_path):
    segments = Segments(tmp_path)
    for seq in range(1, 101):
        segments.write(segment(seq, seq))
        if run := merging.next_run(segments.listing(), 0):
            merging.merge(segments, run)
    assert len(segments.listing().sizes) < merging.RUN_LENGTH
    assert lines_in(segments) == segment(1, 100).lines


@settings(max_examples=25)
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(1, 4), st.booleans()), min_size=1, max_size=12))
def test_writers_that_overlap_and_merge_lose_nothing(steps):
    with tempfile.TemporaryDirectory() as folder:
        segments, last = Segments(folder), 0
        for behind, count, merges in steps:
            first = max(1, last + 1 - behind)
            segments.write(segment(first, first + count - 1))
            last = max(last, first + count - 1)
            if merges:
                merging.merge(segments, segments.listing().chain[-3:])
        assert lines_in(segments) == segment(1, last).lines
        assert checking.verify(segments).faults == []


def test_a_gap_and_a_segment_of_another_history_are_found_and_can_be_given_up(tmp_path):
    segments = Segments(tmp_path)
    for each in (segment(1, 2), segment(3, 4, "b"), segment(5, 6), segment(9, 9)):
        segments.write(each)
    assert [(fault.first, fault.last) for fault in checking.abandon(segments)] == [(3, 4), (7, 8)]
    assert checking.verify(segments).faults == []
    assert lines_in(segments)[4:6] == segment(5, 6).lines
