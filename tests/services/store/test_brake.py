import asyncio
import contextlib

from millpond_services.store.brake import Brake

BULK, SMALL = 100_000, 500


async def test_it_holds_bulk_entries_only_once_a_copy_has_made_the_file_grow_and_until_that_ends(tmp_path):
    (file := tmp_path / "data").write_bytes(bytes(1000))
    brake = Brake(file, least_allowance=100)
    with brake.ready():
        file.write_bytes(bytes(1100))
        assert not brake.holds(BULK)
        file.write_bytes(bytes(1101))
        assert brake.holds(BULK)
        assert not brake.holds(SMALL)
        waiting = asyncio.create_task(brake.wait())
        await asyncio.sleep(0)
        assert not waiting.done()
    assert not brake.holds(BULK)
    await waiting


def test_copies_that_overlap_hold_until_the_last_one_ends(tmp_path):
    (file := tmp_path / "data").write_bytes(bytes(1000))
    brake, first = Brake(file, least_allowance=100), contextlib.ExitStack()
    first.enter_context(brake.ready())
    file.write_bytes(bytes(1101))
    with brake.ready():
        assert brake.holds(BULK)
        first.close()
        assert brake.holds(BULK)
    assert not brake.holds(BULK)
