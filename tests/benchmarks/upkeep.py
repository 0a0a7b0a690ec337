"""`make bench-upkeep`: erasing one lane while serving, a backup, and a restore from the archive.

Records are 30 seeded words from a Zipf-distributed vocabulary, with a key, a thread and two properties, in ten lanes of
equal size. The erasure is timed from the call to its answer with `wait`, while another client writes and searches
without pause; every file is then searched for the lane's marker. The restore is timed from the launch of an engine that
has only the archive until `/health` answers, so it includes start-up. The profile has no plugins, so the store holds no
tags or vectors; `--shipped` uses the default profile, and takes minutes longer to fill.
"""

import argparse
import asyncio
import random
import tempfile
import time
from itertools import accumulate
from pathlib import Path

import uvloop

from tests.benchmarks.targets import report
from tests.support.engines import Engine
from tests.support.memories import files_holding, lose_all_but_the_archive, small_engine, system

LANES = 10
MARKER = "zq4471000017"


def records(count):
    chance = random.Random(4)
    words = ["".join(chance.choices("etaoinshrdlcumwfgyp", k=chance.randint(3, 9))) for _ in range(20_000)]
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    for number in range(count):
        text = " ".join(chance.choices(words, cum_weights=weights, k=30))
        yield {
            "content": f"{text} {MARKER}" if number % LANES == 0 else text,
            "lane": f"lane-{number % LANES}",
            "key": f"turn-{number}",
            "thread": f"chat-{number // 200}",
            "properties": [f"speaker:{words[number % 7]}", f"topic:{words[number % 300]}"],
        }


async def fill(client, count):
    every = list(records(count))
    for start in range(0, count, 2000):
        batches = (every[at : at + 1000] for at in range(start, min(count, start + 2000), 1000))
        await asyncio.gather(*map(client.ingest_batch, batches))
    await client.until_idle()


async def erase_while_serving(engine, client):
    """Seconds for the erasure, and for the slowest call beside it."""
    started, slowest = time.perf_counter(), 0
    erasing = asyncio.create_task(system(client, "erase", lane="lane-0", all=True, wait=True))
    while not erasing.done():
        for call in (client.ingest("beside", lane="lane-1"), client.find("beside", lane="lane-1")):
            asked = time.perf_counter()
            await call
            slowest = max(slowest, time.perf_counter() - asked)
    seconds = time.perf_counter() - started
    assert (await erasing)["count"] > 0
    assert files_holding(engine.data, MARKER) == []
    return seconds, slowest


def cpu_seconds(engine):
    return sum(engine.children()["front"].cpu_times()[:2])


async def measure(folder, count, shipped):
    with Engine(folder) if shipped else small_engine(folder) as engine:
        async with engine.client() as client:
            await fill(client, count)
            started = time.perf_counter()
            assert engine.cli("backup", folder / "backup").returncode == 0
            print(f"Backup: {time.perf_counter() - started:.1f} s, {(folder / 'backup').stat().st_size / 1e6:.0f} MB")
        engine.stop()
        lose_all_but_the_archive(engine)
        started = time.perf_counter()
        engine.start()
        restore_seconds = time.perf_counter() - started
        print(f"Restore: {restore_seconds:.1f} s, {cpu_seconds(engine):.1f} s of the store's CPU")
        async with engine.client() as client:
            assert (await client.until_idle()).records == count
            used = cpu_seconds(engine)
            erase_seconds, slowest = await erase_while_serving(engine, client)
            print(f"Erase: {cpu_seconds(engine) - used:.1f} s of store CPU; slowest call beside it {slowest:.2f} s")
    report(
        (f"Restore {count:,} records to readable, records/s", count / restore_seconds, ">=", 10_000),
        (f"Erase {count // LANES:,} of {count:,} records while serving, s", erase_seconds, "<=", 15),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=100_000)
    parser.add_argument("--shipped", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        uvloop.run(measure(Path(temporary), options.records, options.shipped))
