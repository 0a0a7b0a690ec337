import asyncio
import shutil

import pytest

from millpond.bus.broker import Broker, Stream
from millpond.bus.consumer import Queue
from millpond.bus.leftovers import leftovers
from millpond.bus.pull import Puller
from millpond.config.load import load_config
from tests.support.clusters import Cluster

QUEUE = Queue(Stream("JOBS", ("jobs",)), "worker", "jobs", "worker")


@pytest.mark.slow
async def test_messages_that_come_back_after_their_ack_keep_their_stamps_and_leave(tmp_path):
    async def connected():
        await cluster.start()
        broker = Broker(load_config().settings.broker)
        await broker.connect(cluster.nats_url, cluster.token, "test", own=True)
        return broker

    async def stop(broker):
        await broker.nc.close()
        await cluster.brokers[0].stop()

    async with Cluster(tmp_path, brokers=1) as cluster:
        stream = await QUEUE.ensure(broker := await connected())
        for number in range(100):
            await broker.append(QUEUE.stream, QUEUE.subject, b"%d" % number)
        await stop(broker)
        files = next(tmp_path.rglob(f"{stream}/msgs"))
        shutil.copytree(files, tmp_path / "before")

        puller, delivered = Puller(broker := await connected(), stream, QUEUE.durable, heartbeat=5), []
        async with puller.listening():
            while len(delivered) < 90:
                delivered += await puller.take(90, 1000)
        await asyncio.gather(*(broker.request(each.ack_subject, b"", 30) for each in delivered[:80]))
        await stop(broker)
        shutil.rmtree(files)
        shutil.copytree(tmp_path / "before", files)

        broker = await connected()
        found = [each async for batch in leftovers(broker, stream, QUEUE.durable) for each in batch]
        assert [(e.seq, e.time, e.data) for e in found] == [(e.seq, e.time, e.data) for e in delivered[:80]]
        assert (await broker.state(QUEUE.stream)).messages == 20
        await stop(broker)
