"""`make bench-scale`: one lane as it grows, through NATS.

The texts are WordNet's glosses, repeated past the 117,000 there are. So that a million fit in minutes, a stand-in
encoder gives each the real vector of one of 4,000 glosses, perturbed; questions go through the real model. Ingest is
therefore the rate of everything but the encoder. The figures for storing and during an import use the real encoder.
"""

import argparse
import asyncio
import multiprocessing
import random
import tempfile
import time
from pathlib import Path
from statistics import median, quantiles

import msgspec
import numpy as np
import uvloop
from aiohttp import web

from millpond.wire.plugins import Embed, Embedded
from millpond_plugins.embed.embedder import Embedder
from millpond_plugins.embed.workers import Workers
from millpond_plugins.host import plugin_application
from millpond_plugins.wordnet.corpus import wordnet_folder
from tests.benchmarks.speed import MODEL, publish_until_searchable, timed
from tests.benchmarks.targets import report
from tests.support.engines import Engine, free_port

REAL_VECTORS = 4000


def glosses():
    lines = [
        line
        for part in ("noun", "verb", "adj", "adv")
        for line in (wordnet_folder() / f"data.{part}").read_text().splitlines()
    ]
    texts = [line.partition(" | ")[2].strip() for line in lines if " | " in line]
    random.Random(1).shuffle(texts)
    return texts


def records(texts, start, end, lane="big"):
    return [
        {
            "content": texts[n % len(texts)],
            "lane": lane,
            "thread": f"t{n // 20}",
            "properties": [f"shelf:s{n % 100}"],
            "occurred_at": f"{2015 + n // 7 % 10}-{1 + n // 3 % 12:02}-{1 + n % 28:02}T12:00:00Z",
        }
        for n in range(start, end)
    ]


def stand_in_encoder(port):
    embedder, workers, chance = Embedder(MODEL), Workers(), np.random.default_rng(1)
    real = asyncio.run(embedder.embed([Embed(text[:200]) for text in glosses()[:REAL_VECTORS]], workers, "main"))
    base = np.array([np.frombuffer(each.vectors, "<f2")[:384] for each in real], np.float32)

    async def embed(items, urgency):
        if urgency == "question":
            return await embedder.embed(items, workers, urgency)
        first, second, third = base[chance.integers(len(base), size=(3, len(items)))]
        rows = first + 0.6 * (second - third)
        rows = (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype("<f2")
        return [Embedded([len(item.text)], row.tobytes(), MODEL) for item, row in zip(items, rows, strict=True)]

    web.run_app(plugin_application(Embed, embed), host="127.0.0.1", port=port, print=None, access_log=None)


def p99(seconds):
    return quantiles(seconds, n=100)[98]


async def reads(engine, questions):
    """Milliseconds."""
    async with engine.client() as client:
        await client.find("warm up", lane="big")
        found, _ = await timed(lambda query: client.find(query, lane="big", page_size=10), questions)
        filtered, _ = await timed(
            lambda query: client.find(query, lane="big", page_size=10, match=["shelf:s7"]), questions
        )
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
    figures = {
        "find p50": median(found),
        "find p99": p99(found),
        "filtered p50": median(filtered),
        "filtered p99": p99(filtered),
    }
    return {name: 1e3 * seconds for name, seconds in (figures | {"timeline page": max(pages)}).items()}


async def grow(engine, texts, sizes, questions):
    rows, have = {}, 0
    async with engine.client() as client:
        while (await client.status()).plugins["embed"].state != "up":
            await asyncio.sleep(0.2)
    for size in sizes:
        seconds = 0
        for start in range(have, size, 100_000):
            seconds += await publish_until_searchable(engine, records(texts, start, min(size, start + 100_000)))
        rows[size] = {"records/s": (size - have) / seconds} | await reads(engine, questions)
        have = size
        print(f"| {size:,} |", *(f"{name} {figure:,.1f} |" for name, figure in rows[size].items()), flush=True)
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
    """The p99 of `find`, and of another lane's single write becoming searchable, in milliseconds."""
    await publish_until_searchable(engine, records(texts, 0, 2000, "small"))
    importing = asyncio.create_task(publish_until_searchable(engine, records(texts, 0, 15_000, "bulk")))
    finds, writes = [], []
    async with engine.client() as client:
        while not importing.done():
            finds += (await timed(lambda query: client.find(query, lane="small"), random.sample(questions, 5)))[0]
            writes += (
                await timed(lambda text: client.ingest(text, lane="one", wait="searchable"), random.sample(texts, 1))
            )[0]
            await asyncio.sleep(0.05)
    await importing
    return 1e3 * p99(finds), 1e3 * p99(writes)


def private_megabytes(engine):
    """Anonymous memory: LMDB's pages belong to the file cache."""
    statuses = [Path(f"/proc/{child.pid}/status").read_text() for child in engine.children().values()]
    return sum(int(status.partition("RssAnon:")[2].split()[0]) for status in statuses) / 1e3


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000, 1_000_000])
    sizes, texts, port = parser.parse_args().sizes, glosses(), free_port()
    questions = [" ".join(text.split()[:8]) for text in texts[-200:]]
    encoder = multiprocessing.get_context("spawn").Process(target=stand_in_encoder, args=(port,), daemon=True)
    encoder.start()
    with tempfile.TemporaryDirectory() as folder:
        engine = Engine(folder, plugins={"plugins": {"embed": {"url": f"http://127.0.0.1:{port}/invoke"}}})
        with engine:
            rows = uvloop.run(grow(engine, texts, sizes, questions))
            memory = private_megabytes(engine)
        disk = sum(path.stat().st_blocks * 512 for path in engine.data.rglob("*")) / sizes[-1]
        started = time.perf_counter()
        with engine:
            assert engine.cli("find", "a first question", "--lane", "big").returncode == 0
            restart = time.perf_counter() - started
    encoder.kill()
    with tempfile.TemporaryDirectory() as folder, Engine(folder) as engine:
        busy_find, busy_write = uvloop.run(during_an_import(engine, texts, questions))
        batched, single = uvloop.run(stored_rates(engine, texts))
    small, middle, large = rows[sizes[0]], rows[sizes[1]], rows[sizes[-1]]
    report(
        ("Stored, in batches, records/s", batched, ">=", 10_000),
        ("Stored, as single publishes, records/s", single, ">=", 4000),
        (f"Ingest rate at {sizes[1]:,} over that at {sizes[0]:,}", middle["records/s"] / small["records/s"], ">=", 0.7),
        ("Find p50, the same ratio", middle["find p50"] / small["find p50"], "<=", 2),
        (
            f"Find p50 at {sizes[-1]:,}, the slower of plain and filtered, ms",
            max(large["find p50"], large["filtered p50"]),
            "<=",
            15,
        ),
        ("Find p99 there, ms", max(large["find p99"], large["filtered p99"]), "<=", 50),
        ("A timeline page there, ms", large["timeline page"], "<=", 5),
        ("Restart to the first answer there, s", restart, "<=", 15),
        ("Private memory there, without the encoder, MB", memory, "<=", 1500),
        ("Disk for each record there, bytes", disk, "<=", 4000),
        ("Find p99 during an import, ms", busy_find, "<=", 25),
        ("Another lane's write searchable during an import, p99 ms", busy_write, "<=", 250),
    )


if __name__ == "__main__":
    main()
