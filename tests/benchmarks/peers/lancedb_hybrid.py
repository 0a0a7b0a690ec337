"""LanceDB hybrid search with sentence-transformers, in process and with a table for each lane.

Reads the job as JSON on standard input, and prints its timings and result keys as JSON.
"""

import json
import sys
import tempfile
import time

import lancedb
from sentence_transformers import SentenceTransformer


def timed(work, items):
    seconds, results = [], []
    for item in items:
        started = time.perf_counter()
        results.append(work(item))
        seconds.append(time.perf_counter() - started)
    return seconds, results


def measure(job, database):
    model = SentenceTransformer(job["model"], device="cpu")
    tables = {}

    def rows(records):
        vectors = model.encode([record["content"] for record in records], normalize_embeddings=True)
        return [{"key": r["key"], "text": r["content"], "vector": v} for r, v in zip(records, vectors, strict=True)]

    def load(lane):
        tables[lane] = database.create_table(lane, rows([r for r in job["records"] if r["lane"] == lane]))
        tables[lane].create_fts_index("text")

    def find(asked):
        vector = model.encode(asked["query"], normalize_embeddings=True)
        search = tables[asked["lane"]].search(query_type="hybrid").vector(vector).text(asked["query"])
        return [row["key"] for row in search.limit(10).to_list()]

    rows(job["records"][:64])
    loading, _ = timed(load, dict.fromkeys(record["lane"] for record in job["records"]))
    finds, keys = timed(find, job["questions"])
    writes, _ = timed(lambda record: tables[record["lane"]].add(rows([record])), job["singles"])
    return {
        "name": f"LanceDB {lancedb.__version__} hybrid",
        "load": sum(loading),
        "finds": finds,
        "keys": keys,
        "writes": writes,
    }


with tempfile.TemporaryDirectory() as folder:
    print(json.dumps(measure(json.load(sys.stdin), lancedb.connect(folder))))
