"""`make bench`: LoCoMo through the whole engine, beside LanceDB hybrid search and the bare encoder, in one run."""

import argparse
import json
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import fmean, median

import psutil
import uvloop

from millpond.wire.plugins import Embed
from millpond_plugins.embed.embedder import Embedder
from millpond_plugins.embed.workers import Workers
from tests.benchmarks.datasets import locomo
from tests.benchmarks.loading import MODEL, publish_until_searchable, timed
from tests.benchmarks.measures import recall
from tests.benchmarks.targets import report
from tests.support.engines import Engine

SINGLE_WRITES = 300


async def bare_encoder(records):
    """The encoder on every core with nothing else running, given all the texts at once."""
    embedder, workers, items = Embedder(MODEL), Workers(), [Embed(record["content"]) for record in records]
    seconds, _ = await timed(lambda some: embedder.embed(some, workers, "main"), [items[:64], items])
    return seconds[1]


async def millpond(engine, data, singles):
    load = await publish_until_searchable(engine, data.records)
    async with engine.client() as client:
        finds, pages = await timed(lambda q: client.find(q.query, lane=q.lane, now=q.now, page_size=10), data.questions)
        writes, _ = await timed(lambda record: client.ingest(**record), singles)
        await client.until_idle()
    assert not any(page.degraded for page in pages)
    keys = [[entry.key for entry in page.srs] for page in pages]
    return {"name": "Millpond", "load": load, "finds": finds, "keys": keys, "writes": writes}


def lancedb(python, data, singles, tuned):
    questions = [{"lane": asked.lane, "query": asked.query} for asked in data.questions]
    job = json.dumps(
        {"model": MODEL, "records": data.records, "questions": questions, "singles": singles, "tuned": tuned}
    )
    script = Path(__file__).parent / "peers/lancedb_hybrid.py"
    done = subprocess.run([python, script], input=job, stdout=subprocess.PIPE, text=True, check=True)
    return json.loads(done.stdout.splitlines()[-1])


def megabytes(engine):
    processes = [psutil.Process(engine.process.pid), *engine.children().values()]
    return sum(process.memory_full_info().pss for process in processes) / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--peer-python", required=True)
    arguments = parser.parse_args()
    data = locomo(arguments.data)
    singles = [record | {"key": f"single-{index}"} for index, record in enumerate(data.records[:SINGLE_WRITES])]
    with tempfile.TemporaryDirectory() as folder:
        with Engine(folder) as engine:
            ours = uvloop.run(millpond(engine, data, singles))
            idle = megabytes(engine)
        started = time.perf_counter()
        with engine:
            ready = time.perf_counter() - started
    bare = uvloop.run(bare_encoder(data.records))
    peer, tuned = (lancedb(arguments.peer_python, data, singles, tuned) for tuned in (False, True))

    print("| Engine | Records/s to searchable | Find p50 | One write p50 | Recall@10 |\n|---|---|---|---|---|")
    for each in (ours, peer, tuned):
        found = fmean(map(recall, each["keys"], (asked.evidence for asked in data.questions)))
        rate, find, write = len(data.records) / each["load"], median(each["finds"]), median(each["writes"])
        print(f"| {each['name']} | {rate:.0f} | {find * 1e3:.1f} ms | {write * 1e3:.1f} ms | {found:.3f} |")
    print(f"| Millpond's bare encoder | {len(data.records) / bare:.0f} | | | |\n")
    report(
        ("Ingest rate over the peer's", peer["load"] / ours["load"], ">=", 4),
        ("Ingest rate over the bare encoder's", bare / ours["load"], ">=", 0.85),
        ("Find p50 over the peer's", median(ours["finds"]) / median(peer["finds"]), "<=", 1 / 3),
        ("One write p50 over the peer's", median(ours["writes"]) / median(peer["writes"]), "<=", 1 / 3),
        ("Idle memory after the run, MB of PSS", idle, "<=", 700),
        ("Seconds to ready, warm", ready, "<=", 5),
    )


if __name__ == "__main__":
    main()
