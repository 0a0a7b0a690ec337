"""The encoder alone: its speed, and what its integers lose against the same model in float32.

Speed is the median of five passes over LoCoMo, through `Embedder.embed`, with turns 256 to a call and questions one by
one. Loss is the cosine between the two vectors of each chunk, and recall@10 by vectors alone: an exact search of the
question's lane, in which a record scores as its best chunk. SciFact in float32 takes minutes; `--sets` leaves it out.
"""

import argparse
import asyncio
import time
from pathlib import Path

import numpy as np

from millpond.config.load import load_config
from millpond.wire.plugins import Embed
from millpond_plugins.embed.embedder import Embedder
from millpond_plugins.embed.files import ModelFiles
from millpond_plugins.embed.graph import Graph, read_weights
from millpond_plugins.embed.session import open_session
from millpond_plugins.embed.workers import Workers
from tests.benchmarks import datasets
from tests.benchmarks.measures import recall

SETS = {"locomo": datasets.locomo, "longmemeval": datasets.longmemeval, "scifact": datasets.scifact}


def in_float32(name, *, cross=False):
    """A session to put in place of a network's own."""
    files = ModelFiles(name)
    graph = Graph(read_weights(files.folder), files.config)
    return open_session(graph.serialized(graph.relevance() if cross else graph.states()))


async def encoded(embedder, workers, texts, kind="passage"):
    """For each text, a unit vector for each chunk."""
    answers = []
    for start in range(0, len(texts), 256):
        answers += await embedder.embed([Embed(text, kind) for text in texts[start : start + 256]], workers, "main")
    return [np.frombuffer(each.vectors, "<f2").reshape(len(each.ends), -1).astype(np.float32) for each in answers]


def vector_recall(data, records, questions):
    chunks, firsts = np.concatenate(records), np.cumsum([0, *map(len, records[:-1])])
    lanes, keys = (np.array([record[field] for record in data.records]) for field in ("lane", "key"))
    found = []
    for asked, vectors in zip(data.questions, questions, strict=True):
        scores = np.where(lanes == asked.lane, np.maximum.reduceat(chunks @ vectors.sum(axis=0), firsts), -np.inf)
        found.append(recall(keys[np.argsort(-scores)[:10]].tolist(), asked.evidence))
    return np.mean(found)


async def speed(embedder, workers, data):
    turns, passes, waits = [record["content"] for record in data.records], [], []
    for _ in range(5):
        wall, cpu = time.perf_counter(), time.process_time()
        await encoded(embedder, workers, turns)
        passes.append((len(turns) / (time.perf_counter() - wall), (time.process_time() - cpu) / len(turns)))
        for asked in data.questions[:300]:
            wall = time.perf_counter()
            await embedder.embed([Embed(asked.query, "question")], workers, "question")
            waits.append(time.perf_counter() - wall)
    rate, cost = np.median(passes, axis=0)
    print(f"{rate:,.0f} turns/s, {cost * 1000:.2f} ms of CPU a turn, {np.median(waits) * 1000:.2f} ms a question")


async def loss(embedders, workers, data):
    texts, queries = [record["content"] for record in data.records], [asked.query for asked in data.questions]
    chunks, recalls = [], []
    for embedder in embedders:
        records = await encoded(embedder, workers, texts)
        chunks.append(np.concatenate(records))
        recalls.append(vector_recall(data, records, await encoded(embedder, workers, queries, "question")))
    cosines = (chunks[0] * chunks[1]).sum(axis=1)
    print(
        f"{data.name}: cosine {cosines.mean():.4f} (least {cosines.min():.4f}), "
        f"recall@10 {recalls[0]:.4f} against {recalls[1]:.4f} in float32, on {len(queries):,} questions"
    )


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default=load_config().plugins["embed"].model)
    parser.add_argument("--sets", nargs="*", choices=SETS, default=list(SETS), help="where to measure the loss")
    arguments = parser.parse_args()
    embedder, exact, workers = Embedder(arguments.model), Embedder(arguments.model), Workers()
    await speed(embedder, workers, datasets.locomo(arguments.data))
    exact.network.session = in_float32(arguments.model)
    for name in arguments.sets:
        await loss((embedder, exact), workers, SETS[name](arguments.data))


if __name__ == "__main__":
    asyncio.run(main())
