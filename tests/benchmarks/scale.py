"""`make bench-scale`: one lane as it grows, through NATS; and at each size, the matrix of `interfaces`.

So that a million fit in minutes, the lane is loaded with the stand-in encoder of `loading`. Ingest is therefore the
rate of everything but the encoder. The figures for storing and during an import use the real encoder.
"""

import argparse
import asyncio
import random
import tempfile
import time
from functools import partial
from statistics import median

import msgspec
import uvloop

from tests.benchmarks.interfaces import Matrix, Shape
from tests.benchmarks.loading import (
    disk_bytes,
    encoder_up,
    glosses,
    load,
    p99,
    private_megabytes,
    publish_until_searchable,
    question_from,
    records,
    stand_in,
    timed,
)
from tests.benchmarks.targets import report
from tests.benchmarks.vector_recall import vector_recall
from tests.support.engines import Engine

IMPORTS = 4
FINDS = [
    ("find", "", {}),
    ("by property", "", {"match": ["shelf:s7"]}),
    ("by window", "", {"start_date": "2017-01-01", "end_date": "2021-12-31"}),
    ("naming a date", " in May 2019", {}),
]


async def reads(engine, questions):
    """Milliseconds."""
    async with engine.client() as client:
        await client.find("warm up", lane="big")
        figures = {}
        for name, ending, options in FINDS:
            seconds, _ = await timed(
                partial(client.find, lane="big", page_size=10, **options), [text + ending for text in questions]
            )
            figures |= {f"{name} p50": median(seconds), f"{name} p99": p99(seconds)}
        pages = []
        for order, bound in [
            ("ingest_time_desc", None),
            *(("content_time_desc", f"{year}-06-15") for year in (2016, 2024)),
        ]:
            cursor = None
            seconds = []
            for _ in range(15):
                started = time.perf_counter()
                cursor = (await client.timeline(lane="big", order_by=order, end_date=bound, cursor=cursor)).next_cursor
                seconds.append(time.perf_counter() - started)
            pages.append(median(seconds))
    return {name: 1e3 * seconds for name, seconds in (figures | {"timeline page": max(pages)}).items()}


async def grow(engine, texts, sizes, questions, matrix):
    rows, have = {}, 0
    await encoder_up(engine)
    for size in sizes:
        seconds = await load(engine, partial(records, texts), have, size)
        rows[size] = {"records/s": (size - have) / seconds} | await reads(engine, questions)
        have = size
        print(f"| {size:,} |", *(f"{name} {figure:,.1f} |" for name, figure in rows[size].items()), flush=True)
        if matrix:
            await matrix.measure(engine, Shape(size))
    return rows


async def stored_rates(engine, texts):
    """Records a second through `agent_properties`, in batches and as single publishes, with the whole pipeline on."""
    rates = []
    async with engine.nats() as connection, engine.client() as client:
        for per_publish, count in ((500, 20_000), (1, 10_000)):
            some, before = records(texts, 0, count, f"stored {per_publish}"), (await client.status()).records
            bodies = [
                msgspec.json.encode({"records": some[at : at + per_publish]}) for at in range(0, count, per_publish)
            ]
            jetstream, started = connection.jetstream(), time.perf_counter()
            await asyncio.gather(*[await jetstream.publish_async("millpond.ingest", body) for body in bodies])
            while (await client.status()).components["agent_properties"].done < before + count:
                await asyncio.sleep(0.05)
            rates.append(count / (time.perf_counter() - started))
            await client.until_idle()
    return rates


async def during_an_import(engine, texts, questions):
    """The p99 of `find`, and of another lane's single write becoming searchable, in milliseconds.

    One import gives too few writes for a p99, so the calls of several are pooled.
    """
    await publish_until_searchable(engine, records(texts, 0, 2000, "small"))
    finds, writes = [], []
    async with engine.client() as client:
        find, write = partial(client.find, lane="small"), partial(client.ingest, lane="one", wait="searchable")
        for number in range(IMPORTS):
            bulk = records(texts, 0, 15_000, f"bulk {number}")
            importing = asyncio.create_task(publish_until_searchable(engine, bulk))
            while not importing.done():
                finds += (await timed(find, random.sample(questions, 5)))[0]
                writes += (await timed(write, random.sample(texts, 1)))[0]
                await asyncio.sleep(0.05)
            await importing
    return 1e3 * p99(finds), 1e3 * p99(writes)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000, 1_000_000])
    parser.add_argument("--no-matrix", action="store_true", help="leave out the matrix of operations and doors")
    arguments, texts = parser.parse_args(), glosses()
    sizes, matrix = arguments.sizes, None if arguments.no_matrix else Matrix()
    questions = [question_from(text) for text in texts[-200:]]
    with stand_in() as new_engine:
        with new_engine() as engine:
            rows = uvloop.run(grow(engine, texts, sizes, questions, matrix))
            memory = private_megabytes(engine)
        disk = disk_bytes(engine.data) / sizes[-1]
        started = time.perf_counter()
        with engine:
            assert engine.cli("find", "a first question", "--lane", "big").returncode == 0
            restart = time.perf_counter() - started
        recall, filtered_recall = vector_recall(engine.data, "big", questions)
        if matrix:
            matrix.measure_other_shapes(new_engine)
            matrix.print()
    with tempfile.TemporaryDirectory() as folder, Engine(folder) as engine:
        busy_find, busy_write = uvloop.run(during_an_import(engine, texts, questions))
        batched, single = uvloop.run(stored_rates(engine, texts))
    small, middle, large = rows[sizes[0]], rows[sizes[1]], rows[sizes[-1]]
    report(
        ("Stored, in batches, records/s", batched, ">=", 10_000),
        ("Stored, as single publishes, records/s", single, ">=", 4000),
        (f"Ingest rate at {sizes[1]:,} over that at {sizes[0]:,}", middle["records/s"] / small["records/s"], ">=", 0.7),
        ("Find p50, the same ratio", middle["find p50"] / small["find p50"], "<=", 2),
        (f"Find p50 at {sizes[-1]:,}, the slowest kind, ms", max(large[f"{f[0]} p50"] for f in FINDS), "<=", 15),
        ("Find p99 there, ms", max(large[f"{f[0]} p99"] for f in FINDS), "<=", 50),
        ("Vector recall@10 there", recall, ">=", 0.98),
        ("The same under a filter", filtered_recall, ">=", 0.98),
        ("A timeline page there, ms", large["timeline page"], "<=", 5),
        ("Restart to the first answer there, s", restart, "<=", 15),
        ("Private memory there, without the encoder, MB", memory, "<=", 1500),
        ("Disk for each record there, bytes", disk, "<=", 4000),
        ("Find p99 during an import, ms", busy_find, "<=", 25),
        ("Another lane's write searchable during an import, p99 ms", busy_write, "<=", 250),
    )


if __name__ == "__main__":
    main()
