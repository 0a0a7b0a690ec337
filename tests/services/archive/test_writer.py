import pytest

from millpond_services.archive import checking, merging
from millpond_services.archive.segments import Segments
from tests.support.memories import archived_events, events, segments, settled, small_engine


@pytest.mark.slow
async def test_two_writers_keep_every_single_write_in_a_few_files(tmp_path):
    with small_engine(tmp_path) as engine:
        engine.run_service("archive")
        async with engine.client() as client:
            for number in range(merging.RUN_LENGTH + 10):
                await client.ingest(f"note {number}")
                await settled(client)
            trail = await events(client)
    assert archived_events(engine) == trail
    assert len(segments(engine)) < merging.RUN_LENGTH
    assert checking.verify(Segments(engine.data / "archive")).faults == []
