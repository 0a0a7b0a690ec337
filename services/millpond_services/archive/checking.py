"""Checks an archive without an engine, and gives up the parts of it that no good copy exists of."""

import msgspec
from msgspec import Struct

from millpond import times
from millpond.wire.audit import Event
from millpond_services.archive.lines import LOST, Line
from millpond_services.archive.segments import DamagedSegment, Segment, Segments


class Fault(Struct, frozen=True):
    first: int
    last: int
    reason: str


class Verdict(Struct, frozen=True):
    segments: int
    changes: int
    faults: list[Fault]
    """Each would stop a restore."""


def verify(segments: Segments) -> Verdict:
    listing = segments.listing()
    faults = [Fault(gap.first, gap.last, segments.missing(gap)) for gap in listing.gaps]
    seq, fingerprint = 0, ""
    for each in listing.chain:
        try:
            segment = segments.read(each)
        except DamagedSegment as error:
            faults.append(Fault(each.first, each.last, str(error)))
            continue
        if each.first <= seq + 1 and segment.fingerprint_at(seq) != fingerprint:
            faults.append(Fault(each.first, each.last, segments.stranger(each)))
        else:
            seq, fingerprint = each.last, segment.fingerprint_at(each.last)
    return Verdict(len(listing.chain), listing.last, sorted(faults, key=lambda fault: fault.first))


def abandon(segments: Segments) -> list[Fault]:
    """Puts `sr_lost` events in the place of every change that cannot be restored, so that the rest can be."""
    faults = verify(segments).faults
    at = times.iso(times.now())
    for fault in faults:
        listing = segments.listing()
        before = segments.newest_fingerprint(listing, fault.first - 1)[1]
        stand_in = "0" * 32
        for each in listing.chain:
            if each.first <= fault.last + 1 <= each.last and all(each.first != other.first for other in faults):
                stand_in = segments.read(each).fingerprint_at(fault.last)
        lost = range(fault.first, fault.last + 1)
        events = (Event(seq=seq, event_type=LOST, at=at, sr_id=f"sr_{stand_in}") for seq in lost)
        segments.write(Segment(fault.first, before, [msgspec.json.encode(Line(event)) + b"\n" for event in events]))
    return faults
