import asyncio
import contextlib
import secrets

import pytest

from millpond.bus import parking
from millpond.bus.broker import Stream
from millpond.bus.consumer import Consumer, Queue
from millpond.errors import SetupError, TryAgain, invalid
from tests.support.brokers import bare_broker, connected
from tests.support.engines import eventually

QUEUE = Queue(Stream("JOBS", ("jobs",)), "worker", "jobs", "worker")


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    with bare_broker(tmp_path_factory.mktemp("broker")) as address:
        yield address


@pytest.fixture
async def broker(url):
    async with connected(url, prefix=f"t{secrets.token_hex(4)}", parked_bytes=1000) as made:
        yield made


@contextlib.asynccontextmanager
async def consuming(broker, handler, batch_bytes=1000):
    task = asyncio.create_task(Consumer(broker, QUEUE, handler, batch_bytes).run())
    try:
        yield
    finally:
        task.cancel()
        await asyncio.wait([task])


async def put(broker, *jobs):
    for job in jobs:
        await broker.append(QUEUE.stream, QUEUE.subject, job)


async def drained(broker):
    async def empty():
        return (await broker.state(QUEUE.stream)).messages == 0

    await eventually(empty)


async def test_waiting_messages_are_packed_up_to_the_byte_cap(broker):
    batches = []

    async def handle(batch):
        batches.append([each.data for each in batch])

    jobs = [b"%010d" % number for number in range(100)]
    await put(broker, *jobs)
    async with consuming(broker, handle, batch_bytes=50):
        await drained(broker)
    assert [job for batch in batches for job in batch] == jobs
    assert max(map(len, batches)) == 5


async def test_copies_share_a_queue_and_handle_each_message_once(broker):
    seen = {"a": [], "b": []}

    def handler(name):
        async def handle(batch):
            seen[name] += [each.seq for each in batch]
            await asyncio.sleep(0.01 * len(batch))

        return handle

    async with consuming(broker, handler("a")), consuming(broker, handler("b")):
        await put(broker, *[b"job"] * 100)
        await drained(broker)
    assert sorted(seen["a"] + seen["b"]) == list(range(1, 101))
    assert seen["a"]
    assert seen["b"]


async def test_try_again_repeats_the_batch_and_parks_nothing(broker):
    tries = []

    async def handle(batch):
        tries.append(batch[0].data)
        if len(tries) < 3:
            raise TryAgain("not yet")

    await put(broker, b"job")
    async with consuming(broker, handle):
        await drained(broker)
    assert tries == [b"job"] * 3
    assert [each async for each in parking.parked_from(broker)] == []


@pytest.mark.parametrize(
    ("error", "reason"), [(invalid("`size` is odd"), "`size` is odd"), (KeyError("x"), "KeyError")]
)
async def test_only_the_message_that_fails_is_parked(broker, error, reason):
    handled = []

    async def handle(batch):
        if any(each.data == b"bad" for each in batch):
            raise error
        handled.extend(each.data for each in batch)

    await put(broker, b"a", b"b", b"bad", b"c")
    async with consuming(broker, handle):
        await drained(broker)
    [(_, parked)] = [each async for each in parking.parked_from(broker)]
    assert handled == [b"a", b"b", b"c"]
    assert parked.body == b"bad"
    assert reason in parked.reason


async def test_a_full_parking_stream_keeps_messages_in_their_queue(broker):
    refused = set()

    async def handle(batch):
        refused.update(each.seq for each in batch)
        raise invalid("no")

    await put(broker, *[b"x" * 300] * 6)
    async with consuming(broker, handle, batch_bytes=1):
        await eventually(lambda: len(refused) >= 3)
    kept = [each async for each in parking.parked_from(broker)]
    assert 0 < len(kept) < 6
    assert len(kept) + (await broker.state(QUEUE.stream)).messages == 6


async def test_stopping_finishes_the_batch_in_hand(broker):
    started, finished = asyncio.Event(), []

    async def handle(batch):
        started.set()
        await asyncio.sleep(0.2)
        finished.extend(batch)

    await put(broker, b"job")
    async with consuming(broker, handle):
        await started.wait()
    assert len(finished) == 1
    await drained(broker)


async def test_a_deleted_stream_is_made_again(broker):
    handled = []

    async def handle(batch):
        handled.extend(each.data for each in batch)

    async with consuming(broker, handle):
        await put(broker, b"before")
        await drained(broker)
        await broker.api(f"STREAM.DELETE.{broker.stream_name(QUEUE.stream)}")
        await put(broker, b"after")
        await eventually(lambda: b"after" in handled)


async def test_a_broker_with_a_small_max_payload_is_refused_with_the_remedy(tmp_path):
    with bare_broker(tmp_path, max_payload="1MB") as address, pytest.raises(SetupError, match="set `max_payload: "):
        async with connected(address):
            pass
