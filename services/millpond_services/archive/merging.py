"""Joins runs of small segments, so that years of single writes stay a modest number of files."""

from itertools import groupby

from millpond_services.archive.segments import Listing, Range, Segment, Segments

RUN_LENGTH = 32
SMALL_BYTES = 256 * 1024
_TEXT_BYTES = 8 * 1024 * 1024


def next_run(listing: Listing, after: int) -> list[Range]:
    """The first long enough run of small segments past this change. The listing must have no gaps."""
    later = [each for each in listing.chain if each.last > after]
    runs = (list(run) for small, run in groupby(later, lambda each: listing.sizes[each] < SMALL_BYTES) if small)
    return next((run for run in runs if len(run) >= RUN_LENGTH), [])


def merge(segments: Segments, run: list[Range]) -> int:
    """Joins as much of the run as makes one segment. Returns its last change if it is full, and otherwise 0."""
    merged = segments.read(run[0])
    size, taken = sum(map(len, merged.lines)), run[:1]
    for each in run[1:]:
        if size > _TEXT_BYTES:
            break
        lines = segments.read(each).after(merged.range.last)
        merged = Segment(merged.first, merged.follows, merged.lines + lines)
        size += sum(map(len, lines))
        taken.append(each)
    if len(taken) > 1:
        segments.write(merged)
        segments.read(merged.range)
        segments.remove(taken)
    return merged.range.last if size > _TEXT_BYTES else 0
