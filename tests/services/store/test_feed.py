"""The event feed, with one store relaying and with two."""

import asyncio
import json

import pytest

from tests.support.engines import Engine, eventually, profile
from tests.support.memories import events

STREAM = "MILLPOND_EVENTS"


async def replay(engine, last, subject="millpond.events.>"):
    """What the feed holds once change `last` is in it, read as a user's consumer reads it."""
    async with engine.nats() as connection:
        streams = connection.jetstream()

        async def relayed():
            return (await streams.stream_info(STREAM)).state.last_seq >= last

        await eventually(relayed)
        consumer = await streams.pull_subscribe(subject)
        messages, count = [], (await consumer.consumer_info()).num_pending
        while len(messages) < count:
            messages += await consumer.fetch(min(500, count - len(messages)), timeout=30)
            for message in messages[-500:]:
                await connection.publish(message.reply, b"")
    return messages


def assert_same(messages, trail):
    assert [json.loads(message.data) for message in messages] == trail
    assert [(message.metadata.sequence.stream, message.subject) for message in messages] == [
        (event["seq"], f"millpond.events.{event['event_type']}") for event in trail
    ]


async def test_twenty_lanes_with_the_same_keys_each_see_their_own_and_the_feed_has_no_text(tmp_path):
    with Engine(tmp_path, profiles=profile()) as engine:
        async with engine.client() as client:

            async def live(lane):
                made = [
                    {"content": f"secret {lane}", "key": f"secret-{n}", "properties": ["secret:x"]} for n in range(3)
                ]
                ids = [each.sr_id for each in await client.ingest_batch(made, lane=lane)]
                await client.ingest_batch(made, lane=lane)
                await client.call("e_update", sr_id=ids[0], content="secret too", note="secret")
                await client.call("e_system", action="delete", sr_ids=ids[1:2])
                return ids

            lanes = [f"lane.{n} *>" for n in range(20)]
            for lane, ids in zip(lanes, await asyncio.gather(*map(live, lanes)), strict=True):
                assert await client.call("e_gather", action="count", lane=lane) == {"total": 2}
                assert [
                    (each["event_type"], each["sr_id"], each["lane"]) for each in await events(client, lane=lane)
                ] == [
                    *(("sr_ingested", sr_id, lane) for sr_id in ids),
                    ("sr_updated", ids[0], lane),
                    ("sr_deleted", ids[1], lane),
                ]
            trail = await events(client)
        assert_same(messages := await replay(engine, 100), trail)
        assert (len(messages), any(b"secret" in message.data for message in messages)) == (100, False)
        assert len(await replay(engine, 100, "millpond.events.sr_deleted")) == 20


@pytest.mark.slow
async def test_two_stores_relay_each_change_once_through_a_kill(tmp_path):
    with Engine(tmp_path, profiles=profile()) as engine:
        engine.run_service("store", data=tmp_path / "second", env={"MILLPOND_TOKEN": engine.token})
        await eventually(lambda: len(engine.log_events("store_ready")) == 2)
        async with engine.client() as client:
            for turn in range(30):
                await client.ingest_batch([{"content": f"text {n}"} for n in range(50)])
                if turn == 15:
                    engine.children()["front"].kill()
            trail = await events(client)
        assert len(trail) == 1500
        assert_same(await replay(engine, 1500), trail)


@pytest.mark.slow
async def test_the_feed_is_bounded_by_size(tmp_path):
    with Engine(tmp_path, profiles=profile(), settings={"broker": {"feed_bytes": 20_000}}) as engine:
        async with engine.client() as client:
            await client.ingest_batch([{"content": "text"}] * 600)
            trail = await events(client)
        messages = await replay(engine, 600)
        assert 10 < len(messages) < 200
        assert_same(messages, trail[-len(messages) :])


@pytest.mark.slow
async def test_the_feed_is_bounded_by_age_and_goes_on_in_order(tmp_path):
    with Engine(tmp_path, profiles=profile(), settings={"broker": {"feed_days": 1 / 86_400}}) as engine:
        async with engine.client() as client, engine.nats() as connection:
            await client.ingest_batch([{"content": "text"}] * 600)

            async def emptied():
                state = (await connection.jetstream().stream_info(STREAM)).state
                return (state.last_seq, state.messages) == (600, 0)

            await eventually(emptied)
            listener = await connection.subscribe("millpond.events.>")
            await connection.flush()
            await client.ingest("later")
            assert json.loads((await listener.next_msg(60)).data)["seq"] == 601
