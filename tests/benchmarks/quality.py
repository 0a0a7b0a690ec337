"""`make bench-quality`: how often `find` brings the right record, through the public API and with default settings.

The headline figures are the first ten entries of a plain call. The other tables re-weigh the parts that `explain`
gives for each question's first 150 entries.
"""

import argparse
import asyncio
import tempfile
from pathlib import Path
from statistics import fmean

from millpond.config.load import load_config
from tests.benchmarks import dates
from tests.benchmarks.datasets import locomo, longmemeval, scifact
from tests.benchmarks.derived_sets import bursty, keywords
from tests.benchmarks.fitting import PLAIN, Pool, fit, score
from tests.benchmarks.loading import publish_until_searchable
from tests.benchmarks.measures import first, ndcg, recall
from tests.benchmarks.targets import report
from tests.support.engines import Engine

WEIGHTS = {name: weight for name, weight in load_config().profile.weights.items() if name not in ("recency", "rerank")}


async def ask(engine, data, **fields):
    async with engine.client() as client:
        pages = [await client.find(each.query, lane=each.lane, now=each.now, **fields) for each in data.questions]
    assert not any(page.degraded for page in pages)
    return pages


async def headline(engine, data, measure, **fields):
    pages = await ask(engine, data, page_size=10, **fields)
    return fmean(measure([e.key for e in page.srs], q.evidence) for q, page in zip(data.questions, pages, strict=True))


async def pools_of(engine, data):
    pages = await ask(engine, data, page_size=150, explain=True)
    return [Pool.of(asked, page, WEIGHTS) for asked, page in zip(data.questions, pages, strict=True)]


def cross_validated(pools, training):
    """LoCoMo's recall when each chat is scored by weights fitted without it, in any of its forms."""
    total = 0
    for chat in {pool.lane for pool in pools}:
        rest = [([pool for pool in some if not pool.lane.endswith(chat)], share) for some, share in training]
        held_out = [pool for pool in pools if pool.lane == chat]
        total += len(held_out) * score(held_out, fit(rest, list(WEIGHTS)), recall)
    return total / len(pools)


def print_worth(columns):
    def figures(weights):
        return [score(pools, weights, measure) for pools, measure in columns.values()]

    shipped = figures(WEIGHTS)
    print(f"| Signals | {' | '.join(columns)} |\n|---|{'---|' * len(columns)}")
    print("| All, as shipped |", *(f"{each:.3f} |" for each in shipped))
    print("| BM25 plus vectors |", *(f"{each:.3f} |" for each in figures({n: PLAIN.get(n, 0) for n in WEIGHTS})))
    for name in WEIGHTS:
        without = figures(WEIGHTS | {name: 0})
        print(
            f"| Without `{name}` |", *(f"{less - whole:+.3f} |" for less, whole in zip(without, shipped, strict=True))
        )
    print()


async def measure_all(engine, folder):
    chats, sessions, claims = locomo(folder), longmemeval(folder), scifact(folder)
    bursts, words = bursty(chats), keywords(chats, 300)
    for data in (chats, sessions, claims, bursts):
        await publish_until_searchable(engine, data.records)
    measures = [(chats, recall), (bursts, recall), (words, first), (sessions, recall), (claims, ndcg)]
    columns = {data.name: (await pools_of(engine, data), measure) for data, measure in measures}
    print_worth(columns)
    shares = [(chats, 1), (bursts, 0.3), (words, 0.15), (sessions, 0.15)]
    training = [(columns[data.name][0], share) for data, share in shares]
    training.append((await pools_of(engine, scifact(folder, "train")), 0.4))
    print(
        "Fitted on all chats:", {name: round(weight, 1) for name, weight in fit(training, list(WEIGHTS)).items()}, "\n"
    )
    plain = score(columns[sessions.name][0], {name: PLAIN.get(name, 0) for name in WEIGHTS}, recall)
    return [
        ("LoCoMo recall@10", await headline(engine, chats, recall), ">=", 0.82),
        ("LoCoMo recall@10, cross-validated by chat", cross_validated(columns[chats.name][0], training), ">=", 0.82),
        ("LoCoMo recall@10 with rerank", await headline(engine, chats, recall, rerank=True), ">=", 0.85),
        ("LongMemEval recall@10, against BM25 plus vectors", await headline(engine, sessions, recall), ">=", plain),
        ("SciFact nDCG@10", await headline(engine, claims, ndcg), ">=", 0.73),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    folder = parser.parse_args().data
    with tempfile.TemporaryDirectory() as scratch, Engine(scratch) as engine:
        rows = asyncio.run(measure_all(engine, folder))
    report(*rows, *dates.rows(folder))


if __name__ == "__main__":
    main()
