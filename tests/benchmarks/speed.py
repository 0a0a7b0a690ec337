"""`make bench`: LoCoMo through the whole engine, beside its peers and the bare encoder, in one run.

Each peer runs by itself, in process, keeps its data on disk and is given a whole chat in one call; its program under
`peers/` says how it is set up. All use all-MiniLM-L6-v2, and are warmed up before the clock starts. Questions and
single writes go one at a time. The two slowest peers get only the first chats, unless `--chats` says otherwise; so
beside each peer's recall stands Millpond's on the same questions. A run of all peers draws docs/peers.svg.

A shared machine's speed drifts, so Millpond, its bare encoder and the tuned peers take turns over several rounds, each
from nothing, and a figure is the median of the rounds. The other peers are far enough behind to run once.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import fmean, median
from typing import NamedTuple

import psutil
import uvloop

from millpond.wire.plugins import Embed
from millpond_plugins.embed.embedder import Embedder
from millpond_plugins.embed.workers import Workers
from tests.benchmarks.datasets import DataSet, locomo
from tests.benchmarks.loading import MODEL, publish_until_searchable, timed
from tests.benchmarks.measures import recall
from tests.benchmarks.plot import bars
from tests.benchmarks.targets import report
from tests.support.engines import Engine

SINGLE_WRITES = 200
PLOT = Path(__file__).parents[2] / "docs/peers.svg"
NO_TELEMETRY = {
    "MEM0_TELEMETRY": "False",
    "ANONYMIZED_TELEMETRY": "False",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "ORT_DISABLE_TELEMETRY": "1",
}


class Peer(NamedTuple):
    program: str
    tuned: bool = False
    chats: int | None = None


PEERS = {
    "lancedb-tuned": Peer("lancedb_hybrid.py", tuned=True),
    "chroma-tuned": Peer("chroma_vectors.py", tuned=True),
    "lancedb": Peer("lancedb_hybrid.py"),
    "txtai": Peer("txtai_hybrid.py"),
    "chroma": Peer("chroma_vectors.py", chats=2),
    "mem0": Peer("mem0_hybrid.py", chats=2),
}


class Row(NamedTuple):
    name: str
    chats: int
    rate: float
    find_ms: float
    write_ms: float
    recalls: list

    @classmethod
    def of(cls, data, name, load, finds, writes, keys):
        recalls = [recall(found, asked.evidence) for found, asked in zip(keys, data.questions, strict=True)]
        chats = len({record["lane"] for record in data.records})
        return cls(name, chats, len(data.records) / load, 1e3 * median(finds), 1e3 * median(writes), recalls)

    @classmethod
    def middle(cls, rounds):
        timings = {name: median(getattr(row, name) for row in rounds) for name in ("rate", "find_ms", "write_ms")}
        return rounds[0]._replace(**timings)


def first_chats(data, count):
    lanes = list(dict.fromkeys(record["lane"] for record in data.records))[:count]
    records = [record for record in data.records if record["lane"] in lanes]
    return DataSet(data.name, records, [asked for asked in data.questions if asked.lane in lanes])


def singles(data):
    """Their texts are new, so that no cache of vectors can answer."""
    return [
        record | {"key": f"single-{index}", "content": f"{record['content']} ({index})"}
        for index, record in enumerate(data.records[:SINGLE_WRITES])
    ]


async def bare_encoder(records):
    """The encoder on every core with nothing else running, given all the texts at once."""
    embedder, workers, items = Embedder(MODEL), Workers(), [Embed(record["content"]) for record in records]
    seconds, _ = await timed(lambda some: embedder.embed(some, workers, "main"), [items[:64], items])
    return seconds[1]


async def millpond(engine, data):
    load = await publish_until_searchable(engine, data.records)
    async with engine.client() as client:
        finds, pages = await timed(lambda q: client.find(q.query, lane=q.lane, now=q.now, page_size=10), data.questions)
        half = SINGLE_WRITES // 2
        stored, _ = await timed(lambda record: client.ingest(**record), singles(data)[:half])
        await client.until_idle()
        writes, written = await timed(lambda record: client.ingest(**record, wait="searchable"), singles(data)[half:])
        await client.until_idle()
    assert not any(answer.degraded for answer in [*pages, *written])
    keys = [[entry.key for entry in page.srs] for page in pages]
    return Row.of(data, "Millpond", load, finds, writes, keys), 1e3 * median(stored)


def measure_peer(python, peer, data):
    questions = [[asked.lane, asked.query] for asked in data.questions]
    writes = singles(data)[SINGLE_WRITES // 2 :]
    job = {"model": MODEL, "records": data.records, "questions": questions, "singles": writes, "tuned": peer.tuned}
    command, env = [python, Path(__file__).parent / "peers" / peer.program], os.environ | NO_TELEMETRY
    done = subprocess.run(command, input=json.dumps(job), env=env, stdout=subprocess.PIPE, text=True, check=True)
    return Row.of(data, **json.loads(done.stdout.splitlines()[-1]))


def megabytes(engine):
    processes = [psutil.Process(engine.process.pid), *engine.children().values()]
    return sum(process.memory_full_info().pss for process in processes) / 1e6


def measure_millpond(data):
    """Its row, and beside it the reply to one write, idle memory, seconds to ready and the bare encoder's rate."""
    with tempfile.TemporaryDirectory() as folder:
        with Engine(folder) as engine:
            row, stored_ms = uvloop.run(millpond(engine, data))
            idle = megabytes(engine)
        started = time.perf_counter()
        with engine:
            ready = time.perf_counter() - started
    return row, (stored_ms, idle, ready, len(data.records) / uvloop.run(bare_encoder(data.records)))


def print_table(ours, peers, stored_ms, bare_rate):
    print("| Engine | Chats | Records/s to searchable | Find p50 | One write to searchable, p50 | Recall@10 |")
    print("|---|---|---|---|---|---|")
    for row in [ours, *peers]:
        same = f" (Millpond: {fmean(ours.recalls[: len(row.recalls)]):.3f})" * (row.chats < ours.chats)
        sooner = f" (durable and found by words: {stored_ms:.1f} ms)" * (row is ours)
        print(
            f"| {row.name} | {row.chats} | {row.rate:,.0f} | {row.find_ms:.1f} ms | {row.write_ms:.1f} ms{sooner} "
            f"| {fmean(row.recalls):.3f}{same} |"
        )
    print(f"| Millpond's encoder alone, given every text at once | {ours.chats} | {bare_rate:,.0f} | | | |\n")


def draw(rows):
    panels = [
        ("Ingest, records/s", "more is better", [row.rate for row in rows], ",.0f"),
        ("Find p50, ms", "less is better", [row.find_ms for row in rows], ".1f"),
        ("One write p50, ms", "less is better", [row.write_ms for row in rows], ".1f"),
        ("Recall@10", "more is better", [fmean(row.recalls) for row in rows], ".3f"),
    ]
    names = [row.name + f" ({row.chats} chats)" * (row.chats < rows[0].chats) for row in rows]
    PLOT.write_text(bars(names, panels))


def against_lancedb(ours, peers, stored_ms):
    if usual := peers.get("lancedb"):
        yield "Ingest rate over LanceDB's", ours.rate / usual.rate, ">=", 4
        yield "Find p50 over LanceDB's", ours.find_ms / usual.find_ms, "<=", 1 / 3
        yield "One write's reply, p50, over LanceDB's", stored_ms / usual.write_ms, "<=", 1 / 3
    if tuned := peers.get("lancedb-tuned"):
        yield "Ingest rate over tuned LanceDB's (the goal is 2)", ours.rate / tuned.rate, ">=", 1.5
        yield "Find p50 over tuned LanceDB's", ours.find_ms / tuned.find_ms, "<=", 0.5


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--peer-python", required=True)
    parser.add_argument("--peers", nargs="*", choices=list(PEERS), default=list(PEERS), help="run only these")
    parser.add_argument("--chats", type=int, help="give every engine the first so many of the 10 chats")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    data = first_chats(locomo(arguments.data), arguments.chats)
    own, rows = [], {name: [] for name in PEERS if name in arguments.peers}
    for turn in range(arguments.rounds):
        own.append(measure_millpond(data))
        for name in [name for name in rows if PEERS[name].tuned or not turn]:
            some = first_chats(data, arguments.chats or PEERS[name].chats)
            rows[name].append(measure_peer(arguments.peer_python, PEERS[name], some))
    ours, peers = Row.middle([row for row, _ in own]), {name: Row.middle(each) for name, each in rows.items()}
    stored_ms, idle, ready, bare_rate = map(median, zip(*(others for _, others in own), strict=True))
    for each in [[row for row, _ in own], *rows.values()]:
        print(f"{each[0].name}, by round:", *(f"{row.rate:,.0f}/s {row.find_ms:.1f} ms;" for row in each))
    print_table(ours, peers.values(), stored_ms, bare_rate)
    if len(peers) == len(PEERS):
        draw([ours, *peers.values()])
    report(
        *against_lancedb(ours, peers, stored_ms),
        ("Ingest rate over the bare encoder's", ours.rate / bare_rate, ">=", 0.85),
        ("Idle memory after the run, MB of PSS", idle, "<=", 700),
        ("Seconds to ready, warm", ready, "<=", 5),
    )


if __name__ == "__main__":
    main()
