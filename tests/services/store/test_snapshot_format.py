import asyncio
import contextlib
import random

import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from millpond.bus.commit import log_entry
from millpond.errors import TryAgain
from millpond_services.store import blocks, snapshot
from millpond_services.store.brake import Brake
from millpond_services.store.database import DATA_FILE
from millpond_services.store.dumping import dumping
from millpond_services.store.store import Store
from millpond_services.store.tables.position import Position
from millpond_services.store.tables.versions import Persist
from millpond_services.writes import Put, Stamp


async def write(*stores, seq, text=None):
    command = Persist(Stamp(seq, seq, 0), Put("lane", text or f"text {seq}"), f"{seq:064x}", {"text": 1}, {})
    entry = Position(1, seq, seq * 1000), log_entry([command])[1]
    for store in stores:
        await store.apply([entry])


def rows(store):
    with store.database.read() as txn:
        return list(blocks.slices(txn))


@pytest.fixture(scope="module")
def dumped(tmp_path_factory):
    async def dump():
        async with dumping(store) as (_, pieces):
            return b"".join([piece async for piece in pieces])

    with contextlib.closing(Store(tmp_path_factory.mktemp("dumped"))) as store:
        for seq in range(1, 6):
            asyncio.run(write(store, seq=seq))
        return asyncio.run(dump()), rows(store)


@settings(max_examples=25)
@given(st.integers(1, 3000))
def test_a_snapshot_reads_the_same_in_pieces_of_any_size(dumped, size):
    data, expected = dumped
    reader = snapshot.Reader()
    assert [block for at in range(0, len(data), size) for block in reader.blocks(data[at : at + size])] == expected
    assert reader.finish().records == 5


@given(st.data())
def test_a_changed_or_shortened_snapshot_is_damaged(dumped, choices):
    data = dumped[0]
    # The last block holds the digest of those before it.
    at = choices.draw(st.integers(0, len(data) - 120))
    for spoilt in (data[:at], data[:at] + bytes([data[at] ^ 4]) + data[at + 1 :], data + b"\0"):
        with pytest.raises(snapshot.Damaged):
            snapshot.check([spoilt])


async def test_a_failed_install_changes_nothing(dumped, tmp_path):
    with contextlib.closing(Store(tmp_path)) as store:
        await write(store, seq=9)
        before = rows(store)
        with pytest.raises(snapshot.Damaged):
            await store.install(snapshot.in_thread([dumped[0][:-1]]))
        assert rows(store) == before
        await store.install(snapshot.in_thread([dumped[0]]))
        assert rows(store) == dumped[1]


async def test_a_store_that_is_rewritten_while_it_applies_the_log_equals_one_that_is_not(tmp_path):
    with contextlib.closing(Store(tmp_path / "a")) as store, contextlib.closing(Store(tmp_path / "b")) as other:
        await write(store, other, seq=(seq := 1))
        rewriting = asyncio.create_task(store.rewrite())
        while not rewriting.done():
            await write(store, other, seq=(seq := seq + 1))
            await asyncio.sleep(0)
        await rewriting
        assert rows(store) == rows(other)


async def test_a_copy_that_is_under_way_fails_when_the_store_is_rewritten(tmp_path):
    with contextlib.closing(Store(tmp_path)) as store:
        await write(store, seq=1)
        with pytest.raises(TryAgain, match="rewrote"):
            async with dumping(store) as (_, pieces):
                async for _ in pieces:
                    await store.rewrite()
        await write(store, seq=2)


@pytest.fixture
async def large(tmp_path):
    """Its snapshot is more than a pipe holds, so the process that writes it waits for its reader."""
    with contextlib.closing(Store(tmp_path / "large")) as store:
        for seq in range(1, 21):
            await write(store, seq=seq, text=random.Random(seq).randbytes(200_000).hex())
        yield store


def writers():
    return [each for each in psutil.Process().children() if each.is_running() and blocks.__name__ in each.cmdline()]


async def test_a_copy_holds_the_state_at_its_start_whatever_is_written_meanwhile(large):
    before, data, seq = rows(large), b"", 20
    async with dumping(large) as (header, pieces):
        async for piece in pieces:
            data += piece
            for _ in range(3):
                await write(large, seq=(seq := seq + 1))
    reader = snapshot.Reader()
    assert list(reader.blocks(data)) == before
    assert (reader.finish(), header.position.seq) == (header, 20)


async def test_writes_that_make_the_file_grow_during_a_copy_are_slowed_until_it_ends(large):
    large.brake = Brake(large.database.folder / DATA_FILE, least_allowance=0)
    async with dumping(large):
        assert not large.brake.holds(200_000)
        for seq in range(21, 31):
            await write(large, seq=seq, text=random.Random(seq).randbytes(200_000).hex())
        assert large.brake.holds(200_000)
    assert not large.brake.holds(200_000)


async def test_a_copy_whose_process_dies_fails_and_one_that_is_given_up_leaves_no_process(large):
    async with dumping(large):
        assert len(writers()) == 1
    assert not writers()
    with pytest.raises(TryAgain, match="ended with"):
        async with dumping(large) as (_, pieces):
            writers()[0].kill()
            async for _ in pieces:
                pass
