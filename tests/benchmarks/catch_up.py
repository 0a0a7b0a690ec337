"""`make bench-catch-up`: how fast an empty engine takes a lane from a peer.

Two engines run on this machine. The first is filled with generated records of 25 words and two properties, and left to
go idle. The clock runs from `sync` on the second until it answers, at which point every record is durable, readable and
found by its words. Neither engine has plugins: tags and vectors are derived afterwards, at the plugins' own pace.
"""

import argparse
import random
import tempfile
import time
from itertools import accumulate
from pathlib import Path

import uvloop

from tests.benchmarks.targets import report
from tests.support.engines import Engine, profile

LANE = "shared"


def generated(count):
    chance = random.Random(0)
    words = [f"word{n}" for n in range(20_000)]
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    for n in range(count):
        content = " ".join(chance.choices(words, cum_weights=weights, k=25))
        yield {"content": content, "properties": [f"speaker:s{n % 7}", f"topic:t{n % 101}"], "thread": f"t{n // 20}"}


def cpu_seconds(engine):
    return sum(sum(child.cpu_times()[:2]) for child in engine.children().values())


async def catch_up(source, target, count):
    async with source.client() as there, target.client() as here:
        records = list(generated(count))
        for start in range(0, count, 1000):
            await there.ingest_batch(records[start : start + 1000], lane=LANE)
        await there.until_idle()
        key = (await there.call("e_key", action="create", lanes=[LANE], access="read"))["key"]
        await here.call("e_peer", action="add", name="source", url=source.url, key=key, take=[LANE], interval=0)
        before, started = [cpu_seconds(source), cpu_seconds(target)], time.perf_counter()
        while (peer := (await here.call("e_peer", action="sync"))["peers"][0])["state"] != "in_sync":
            assert peer["error"] is None, peer
        seconds = time.perf_counter() - started
        for name, engine, earlier in zip(("sender", "receiver"), (source, target), before, strict=True):
            print(f"CPU of the {name}: {(cpu_seconds(engine) - earlier) / count * 1e6:.0f} microseconds a record")
        assert (await here.call("e_gather", action="count", lane=LANE))["total"] == count
    return count / seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=100_000)
    count = parser.parse_args().records
    with (
        tempfile.TemporaryDirectory() as folder,
        Engine(Path(folder, "source"), profiles=profile("archive")) as source,
        Engine(Path(folder, "target"), profiles=profile("archive")) as target,
    ):
        rate = uvloop.run(catch_up(source, target, count))
    report((f"Peer catch-up of {count:,} records, records/s", rate, ">=", 10_000))


if __name__ == "__main__":
    main()
