import asyncio

from millpond_services.store.brake import Brake

BULK, SMALL = 100_000, 500


async def test_it_holds_bulk_entries_only_once_a_snapshot_has_made_the_file_grow_and_until_that_ends(tmp_path):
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
