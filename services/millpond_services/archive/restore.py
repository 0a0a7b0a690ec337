"""Brings back the changes that the archive holds and the store lacks. They go through the log, to every store."""

import asyncio
from collections.abc import AsyncIterator

from millpond.errors import MillpondError, SetupError, TryAgain
from millpond.logs import log
from millpond.words import term_counts
from millpond_services.api.engine import Engine
from millpond_services.archive.lines import VERSION_EVENTS, read_line, read_version
from millpond_services.archive.segments import DamagedSegment, Listing, Segment, Segments
from millpond_services.store.tables.archived import fingerprint_at
from millpond_services.store.tables.changes import last_change
from millpond_services.store.tables.restored import Restore

_COMMAND_BYTES = 4 * 1024 * 1024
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
    async for batch in _batches(engine, segments, listing):
        await _commit(engine, batch, listing.last)
    log.info("restore_finished", changes=listing.last - held)


def _held(engine: Engine) -> int:
    with engine.read() as txn:
        return last_change(txn)


async def _batches(engine: Engine, segments: Segments, listing: Listing) -> AsyncIterator[Segment]:
    """The lines after the store's last change, regrouped: large transactions cost the store less for each record."""
    with engine.read() as txn:
        batch = Segment(last_change(txn) + 1, fingerprint_at(txn, last_change(txn)), [])
    size = 0
    for which in listing.chain:
        if which.last <= (seq := batch.range.last):
            continue
        try:
            segment = await asyncio.to_thread(segments.read, which)
        except DamagedSegment as error:
            raise SetupError(f"{error}. {_REMEDY}") from None
        if segment.fingerprint_at(seq) != batch.fingerprint_at(seq):
            raise SetupError(f"{segments.stranger(which)}. {_REMEDY}")
        for line in segment.after(seq):
            if batch.lines and size + len(line) > _COMMAND_BYTES:
                yield batch
                batch, size = Segment(batch.range.last + 1, batch.fingerprint_at(batch.range.last), []), 0
            batch.lines.append(line)
            size += len(line)
    yield batch


async def _commit(engine: Engine, batch: Segment, goal: int) -> None:
    if batch.range.last <= _held(engine):
        return
    terms = list(map(_terms, batch.lines))
    command = Restore(batch.first - 1, batch.follows, goal, batch.lines, terms, engine.node.config.plan)
    try:
        await engine.node.stores.commit_one(command, int)
    except TryAgain:
        raise
    except MillpondError as error:
        raise SetupError(f"cannot restore the archive from change {batch.first} on: {error}") from None


def _terms(text: bytes) -> dict[str, int]:
    line = read_line(text)
    version = read_version(line.body) if line.event.event_type in VERSION_EVENTS else None
    return term_counts(version.content) if version else {}
