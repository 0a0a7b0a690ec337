"""The store lets others in while it applies a long entry."""

import asyncio
import contextlib

import pytest

from millpond.bus.commit import log_entry
from millpond_services.store.store import Store
from millpond_services.store.tables import lanes
from millpond_services.store.tables.position import Position
from millpond_services.store.tables.versions import Persist
from millpond_services.writes import Put, Stamp

RECORDS = 2000


def entry(seq):
    stamps = [Stamp(seq, seq, index) for index in range(RECORDS)]
    commands = [Persist(stamp, Put("lane", "text"), "ab" * 32, {"text": 1}, {}) for stamp in stamps]
    return [(Position(1, seq, seq * 1000), log_entry(commands)[1])]


def seen(store):
    with store.database.read() as txn:
        return lanes.live_records(txn), store.views.of(txn, "lane").live_count, store.position.seq


@pytest.fixture
async def store(tmp_path):
    with contextlib.closing(Store(tmp_path / "store")) as store:
        await store.apply(entry(1))
        yield store


async def test_a_reader_sees_all_of_an_entry_or_none(store):
    applying, states = asyncio.create_task(store.apply(entry(2))), []
    while not applying.done():
        await asyncio.sleep(0)
        states.append(seen(store))
    assert len(states) > 2
    assert set(states) == {(RECORDS, RECORDS, 1), (2 * RECORDS, 2 * RECORDS, 2)}


async def test_an_entry_that_is_cancelled_half_way_leaves_nothing_and_can_be_applied_again(store):
    applying = asyncio.create_task(store.apply(second := entry(2)))
    await asyncio.sleep(0)
    applying.cancel()
    await asyncio.wait([applying])
    assert seen(store) == (RECORDS, RECORDS, 1)
    await store.apply(second)
    assert seen(store) == (2 * RECORDS, 2 * RECORDS, 2)


async def test_a_rewrite_among_long_entries_loses_none(store):
    rewriting, seq = asyncio.create_task(store.rewrite()), 1
    while not rewriting.done():
        await store.apply(entry(seq := seq + 1))
        await asyncio.sleep(0)
    await rewriting
    assert seen(store) == (seq * RECORDS, seq * RECORDS, seq)
