"""How fast entity events reach the bucket, and how fast the graph is walked.

The engine runs with the hierarchy and the archive on, and no plugins. One client publishes events of four triples, one
of them an edge, to a port's stream as fast as it can. A rate is the events over the time from the first publish until
the bucket holds every entity's last state; all states are then read back from the bucket and compared.

The baseline takes the same events from a stream on the same broker, splits them by entity into 8 lanes, and in each
lane gets the state from a bucket, merges, and writes it back with compare-and-swap. It keeps no hierarchy, edge index,
event feed or archive.

For the walk the graph is grown to a million triples, in entities of twenty triples with four edges each. The figure is
the median round trip of a two-hop `neighbors` in both directions over stored edges, with the whole answer in one page.
"""

import argparse
import asyncio
import contextlib
import random
import statistics
import tempfile
import time

import msgspec
import nats.js.errors
import psutil
import uvloop

from tests.benchmarks import targets
from tests.support.engines import Engine, profile
from tests.support.entities import SENSORS, Graph, triples

LANES = 8
encode, decode = msgspec.json.encode, msgspec.json.decode


def readings(name, events, entities):
    def reading(n):
        values = triples(
            reading=n, unit="celsius", battery=n % 97, site=f"acme.ops.plant.north.site.{n % entities % 50}"
        )
        return {"id": f"acme.ops.plant.north.{name}.{n % entities}", "triples": values}

    return [reading(n) for n in range(events)]


async def publish(graph, subject, bodies):
    for n, body in enumerate(bodies, 1):
        if n % 2000 and n < len(bodies):
            await graph.nc.publish(subject, body)
        else:
            await graph.js.publish(subject, body)


def stored(state):
    return {t["predicate"]: t["object"] for t in state["triples"] if not t["predicate"].startswith("hierarchy.")}


async def verify(graph, bucket, events):
    wanted = {event["id"]: stored(event) for event in events}
    watcher = await (await graph.js.key_value(bucket)).watch(events[0]["id"].rpartition(".")[0] + ".*")
    while wanted:
        if (entry := await watcher.updates(30)) and entry.key in wanted:
            assert stored(decode(entry.value)) == wanted.pop(entry.key), entry.key
    await watcher.stop()


def cpu_seconds(engine):
    processes = engine.children() | {"client": psutil.Process()}
    return {name: sum(process.cpu_times()[:2]) for name, process in processes.items()}


@contextlib.contextmanager
def measuring(engine, name, count, rates):
    before, started = cpu_seconds(engine), time.perf_counter()
    yield
    rates[name] = count / (time.perf_counter() - started)
    spent = ", ".join(f"{each} {(used - before[each]) / count * 1e6:.0f}" for each, used in cpu_seconds(engine).items())
    print(f"{name}: {rates[name]:,.0f} events/s; CPU microseconds an event: {spent}")


async def settled(graph):
    while (await graph.client.status()).pending:
        await asyncio.sleep(0.03)


async def compare_and_swap(graph, bucket, events):
    lanes = [asyncio.Queue() for _ in range(LANES)]
    subscription = await graph.js.pull_subscribe("baseline.entity", "baseline")

    async def merge(lane):
        while True:
            event, message = await lane.get()
            while True:
                try:
                    entry = await bucket.get(event["id"])
                    state, revision = decode(entry.value), entry.revision
                except nats.js.errors.KeyNotFoundError:
                    state, revision = {"id": event["id"], "triples": [], "version": 0}, 0
                named = {triple["predicate"] for triple in event["triples"]}
                kept = [triple for triple in state["triples"] if triple["predicate"] not in named]
                state |= {"triples": kept + event["triples"], "version": state["version"] + 1}
                with contextlib.suppress(nats.js.errors.KeyWrongLastSequenceError):
                    await bucket.update(event["id"], encode(state), revision)
                    break
            await message.ack()
            lane.task_done()

    workers = [asyncio.create_task(merge(lane)) for lane in lanes]
    while events:
        for message in await subscription.fetch(min(events, 500), timeout=60):
            event = decode(message.data)
            lanes[hash(event["id"]) % LANES].put_nowait((event, message))
            events -= 1
    for lane, worker in zip(lanes, workers, strict=True):
        await lane.join()
        worker.cancel()
    await subscription.unsubscribe()


async def walk_milliseconds(graph, wanted_triples):
    chance, count = random.Random(0), wanted_triples // 20
    names = [f"acme.ops.net.west.node.{n}" for n in range(count)]
    labels = {f"label{n}": "value" for n in range(16)}
    bodies = [encode({"id": name, "triples": triples(link=chance.sample(names, 4), **labels)}) for name in names]
    await publish(graph, SENSORS, bodies)
    assert (await graph.client.until_idle()).details["graph"]["triples"] >= wanted_triples
    # The archive's writer finishes its share first.
    await asyncio.sleep(3)
    spans, sizes = [], []
    for name in chance.choices(names, k=300):
        started = time.perf_counter()
        answer = await graph("neighbors", id=name, depth=2, hierarchy=False, page_size=1000)
        spans.append((time.perf_counter() - started) * 1000)
        sizes.append(len(answer["neighbors"]))
    print(f"neighbors: {statistics.mean(sizes):.0f} entities an answer; 95th percentile {sorted(spans)[284]:.2f} ms")
    return statistics.median(spans)


async def measure(engine, scale):
    rates = {}
    async with Graph.of(engine) as graph:
        await graph.js.add_stream(name="SENSORS", subjects=[SENSORS])
        await graph.js.add_stream(name="BASELINE", subjects=["baseline.entity"])
        await graph.publish(*map(encode, readings("warm", 10, 10)))
        count = int(100_000 * scale)
        for name, events in (("updates", readings("probe", count, 1000)), ("new", readings("meter", count, count))):
            bodies = list(map(encode, events))
            with measuring(engine, name, count, rates):
                await publish(graph, SENSORS, bodies)
                await settled(graph)
            await verify(graph, "ENTITY_STATES", events)

        bucket, count = await graph.js.create_key_value(bucket="BASELINE"), count // 5
        for name, events in (("updates", readings("probe", count, 1000)), ("new", readings("meter", count, count))):
            bodies = list(map(encode, events))
            with measuring(engine, f"baseline {name}", count, rates):
                await asyncio.gather(publish(graph, "baseline.entity", bodies), compare_and_swap(graph, bucket, count))
            await verify(graph, "BASELINE", events)

        # As many new entities again, in types of ten and then in the type that is already large.
        for name, kind in (("small types", lambda n: f"small{n // 10}"), ("large type", lambda _: "meter")):
            events = [{**each, "id": f"acme.ops.plant.north.{kind(n)}.x{n}"} for n, each in enumerate(events)]
            bodies = list(map(encode, events))
            with measuring(engine, name, count, rates):
                await publish(graph, SENSORS, bodies)
                await settled(graph)
        return rates, await walk_milliseconds(graph, int(1_000_000 * scale))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--scale", type=float, default=1, help="of 100,000 events a run and 1,000,000 triples")
    scale, settings = parser.parse_args().scale, {"graph": {"enable_hierarchy": True}}
    with (
        tempfile.TemporaryDirectory() as folder,
        Engine(folder, profiles=profile("archive"), settings=settings) as engine,
    ):
        rates, walk = uvloop.run(measure(engine, scale))
    targets.report(
        ("Events/s over 1,000 entities", rates["updates"], ">=", 10_000),
        ("Events/s, each a new entity", rates["new"], ">=", 5_000),
        ("Times the baseline, over 1,000 entities", rates["updates"] / rates["baseline updates"], ">=", 3),
        ("Times the baseline, each a new entity", rates["new"] / rates["baseline new"], ">=", 3),
        (
            "Cost of a write in a large type, over one in a type of ten",
            rates["small types"] / rates["large type"],
            "<=",
            1.2,
        ),
        ("Two-hop neighbors, ms", walk, "<=", 5),
    )


if __name__ == "__main__":
    main()
