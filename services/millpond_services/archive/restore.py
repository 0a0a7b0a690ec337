"""Brings back the changes that the archive holds and the store lacks. They go through the log, to every store."""

import asyncio
from collections.abc import Iterator

from millpond.errors import MillpondError, SetupError, TryAgain
from millpond.logs import log
from millpond.words import term_counts
from millpond_services.api.engine import Engine
from millpond_services.archive.lines import VERSION_EVENTS, read_line, read_version
from millpond_services.archive.segments import DamagedSegment, Listing, Range, Segment, Segments
from millpond_services.store.tables.archived import fingerprint_at
from millpond_services.store.tables.changes import last_change
from millpond_services.store.tables.restored import Restore

_COMMAND_BYTES = 1024 * 1024
_REMEDY = "Nothing after it can be restored: put a good copy back, or give it up with `millpond archive abandon`"


async def restore_missing(engine: Engine) -> None:
    """Safe to repeat, and to run on several stores at once. Raises `SetupError` for an archive that cannot be used."""
    segments = Segments.of(engine.node.config.settings, engine.node.data)
    listing = await asyncio.to_thread(segments.listing)
    if not listing.chain:
        return
    # After the listing, so that a store which is only behind the others does not seem to be behind the archive.
    await engine.freshness.catch_up()
    held = _held(engine)
    seq, archived = await asyncio.to_thread(segments.newest_fingerprint, listing, held)
    with engine.read() as txn:
        if fingerprint_at(txn, seq) != archived:
            raise SetupError(segments.other_history(seq))
    if held >= listing.last:
        return
    if gaps := [gap for gap in listing.gaps if gap.last > held]:
        # A listing made during a merge can miss both the old names and the new one.
        if await asyncio.to_thread(segments.listing) != listing:
            raise TryAgain("the archive is being written")
        raise SetupError(f"{segments.missing(gaps[0])}. {_REMEDY}")
    log.info("restore_started", archive=str(segments.shelf), held=held, archived=listing.last)
    for each in listing.chain:
        if each.last > _held(engine):
            await _restore_segment(engine, segments, listing, each)
    log.info("restore_finished", changes=listing.last - held)


def _held(engine: Engine) -> int:
    with engine.read() as txn:
        return last_change(txn)


async def _restore_segment(engine: Engine, segments: Segments, listing: Listing, which: Range) -> None:
    try:
        segment = await asyncio.to_thread(segments.read, which)
    except DamagedSegment as error:
        raise SetupError(f"{error}. {_REMEDY}") from None
    try:
        for command in _commands(segment, max(which.first - 1, _held(engine)), listing.last, engine.node.config.plan):
            await engine.node.stores.commit_one(command, int)
    except TryAgain:
        raise
    except MillpondError as error:
        reason = segments.stranger(which) if error.code == "conflict" else f"cannot restore {which.name}: {error}"
        raise SetupError(f"{reason}. {_REMEDY}") from None


def _commands(segment: Segment, after: int, goal: int, plan: dict[str, str]) -> Iterator[Restore]:
    lines: list[bytes] = []
    size = 0
    for seq, line in enumerate(segment.after(after), after + 1):
        lines.append(line)
        size += len(line)
        if size >= _COMMAND_BYTES or seq == segment.range.last:
            yield Restore(after, segment.fingerprint_at(after), goal, lines, list(map(_terms, lines)), plan)
            after, lines, size = seq, [], 0


def _terms(text: bytes) -> dict[str, int]:
    line = read_line(text)
    version = read_version(line.body) if line.event.event_type in VERSION_EVENTS else None
    return term_counts(version.content) if version else {}
