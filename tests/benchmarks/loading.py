"""What the speed benchmarks share: a corpus of any size, loading it, and a stand-in encoder to load it quickly.

The texts are WordNet's glosses, repeated past the 117,000 there are; no ranking weight was fitted on them. The stand-in
gives each passage the real vector of one of 4,000 glosses, perturbed. Questions go through the real model.
"""

import asyncio
import contextlib
import multiprocessing
import random
import tempfile
import time
from functools import cache
from pathlib import Path
from statistics import quantiles

import msgspec
import numpy as np
from aiohttp import web

from millpond.config.load import load_config
from millpond.wire.plugins import Embed, Embedded
from millpond_plugins.embed.embedder import Embedder
from millpond_plugins.embed.workers import Workers
from millpond_plugins.host import plugin_application
from millpond_plugins.wordnet.corpus import wordnet_folder
from tests.support.engines import Engine, eventually, free_port

MODEL = load_config().plugins["embed"].model
RECORDS_PER_PUBLISH = 250
RECORDS_PER_ROUND = 100_000
REAL_VECTORS = 4000
CHARS_PER_VECTOR = 500


async def timed(work, items):
    seconds, results = [], []
    for item in items:
        started = time.perf_counter()
        results.append(await work(item))
        seconds.append(time.perf_counter() - started)
    return seconds, results


def p99(seconds):
    return quantiles(seconds, n=100)[98]


@cache
def glosses():
    lines = [
        line
        for part in ("noun", "verb", "adj", "adv")
        for line in (wordnet_folder() / f"data.{part}").read_text().splitlines()
    ]
    texts = [line.partition(" | ")[2].strip() for line in lines if " | " in line]
    random.Random(1).shuffle(texts)
    return texts


def question_from(text):
    return " ".join(text.split()[:8])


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


async def publish_until_searchable(engine, records, per_publish=RECORDS_PER_PUBLISH):
    """Seconds from the first publish to `millpond.ingest` until all seven components are done with every record."""
    async with engine.nats() as connection, engine.client() as client:
        before, jetstream, started = (await client.until_idle()).records, connection.jetstream(), time.perf_counter()
        bodies = [{"records": records[at : at + per_publish]} for at in range(0, len(records), per_publish)]
        await asyncio.gather(
            *[await jetstream.publish_async("millpond.ingest", msgspec.json.encode(b)) for b in bodies]
        )
        status = await client.until_idle()
        seconds = time.perf_counter() - started
    assert all(each.done == status.records >= before + len(records) for each in status.components.values()), status
    return seconds


async def load(engine, make, start, end):
    """Seconds to make `make(start, end)` searchable, in rounds that bound this process's memory."""
    rounds = [(at, min(end, at + RECORDS_PER_ROUND)) for at in range(start, end, RECORDS_PER_ROUND)]
    return sum([await publish_until_searchable(engine, make(*bounds)) for bounds in rounds])


def stand_in_encoder(port):
    embedder, workers, chance = Embedder(MODEL), Workers(), np.random.default_rng(1)
    real = asyncio.run(embedder.embed([Embed(text[:200]) for text in glosses()[:REAL_VECTORS]], workers, "main"))
    base = np.array([np.frombuffer(each.vectors, "<f2")[:384] for each in real], np.float32)

    async def embed(items, urgency):
        if urgency == "question":
            return await embedder.embed(items, workers, urgency)
        ends = [[*range(CHARS_PER_VECTOR, len(item.text), CHARS_PER_VECTOR), len(item.text)] for item in items]
        stops = np.cumsum([len(each) for each in ends]).tolist()
        first, second, third = base[chance.integers(len(base), size=(3, stops[-1]))]
        rows = first + 0.6 * (second - third)
        rows = (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype("<f2")
        pairs = zip(ends, stops, strict=True)
        return [Embedded(each, rows[stop - len(each) : stop].tobytes(), MODEL) for each, stop in pairs]

    web.run_app(plugin_application(Embed, embed), host="127.0.0.1", port=port, print=None, access_log=None)


@contextlib.contextmanager
def stand_in():
    """Runs the stand-in, and yields a function that makes a new engine, not yet started, that uses it."""
    port = free_port()
    encoder = multiprocessing.get_context("spawn").Process(target=stand_in_encoder, args=(port,), daemon=True)
    encoder.start()
    plugins = {"plugins": {"embed": {"url": f"http://127.0.0.1:{port}/invoke"}}}
    try:
        with tempfile.TemporaryDirectory() as folder:
            yield lambda: Engine(tempfile.mkdtemp(dir=folder), plugins=plugins)
    finally:
        encoder.kill()


async def encoder_up(engine):
    async def is_up():
        return (await client.status()).plugins["embed"].state == "up"

    async with engine.client() as client:
        await eventually(is_up, 300)


def anonymous_megabytes(process):
    """A process's private memory: LMDB's pages belong to the file cache."""
    return int(Path(f"/proc/{process.pid}/status").read_text().partition("RssAnon:")[2].split()[0]) / 1e3


def private_megabytes(engine):
    return sum(map(anonymous_megabytes, engine.children().values()))


def disk_bytes(folder):
    """A running engine may remove a file while it is counted."""
    total = 0
    for path in folder.rglob("*"):
        with contextlib.suppress(FileNotFoundError):
            total += path.stat().st_blocks * 512
    return total
