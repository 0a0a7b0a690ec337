"""Erasing an entity on three brokers, with two of each service."""

import pytest

from tests.support.clusters import Cluster
from tests.support.engines import STORING, profile
from tests.support.entities import Graph, event, values_of
from tests.support.memories import files_holding

pytestmark = pytest.mark.cluster
MARKER = "zq7markerzq7"


async def test_an_entity_is_erased_from_every_store_and_the_bucket_is_filled_again(tmp_path):
    pump, tank = "o.p.d.s.pump.1", "o.p.d.s.tank.1"
    async with Cluster(tmp_path, profiles=profile("archive")) as cluster:
        stores = [cluster.add(f"store-{number}", "store", *STORING, "archive", "graph-ingest") for number in range(2)]
        await cluster.start()
        async with Graph.of(cluster) as graph:
            await graph.publish(event(pump, owner=MARKER), event(tank, place="cellar"))
            assert await graph("erase", id=pump, wait=True) == {"count": 1}
            assert await graph.in_bucket(pump) is None
            assert values_of(await graph.in_bucket(tank)) == {"place": ["cellar"]}
        for name in ("archive", "snapshots", *(each.name for each in stores)):
            assert files_holding(tmp_path / name, MARKER) == []
