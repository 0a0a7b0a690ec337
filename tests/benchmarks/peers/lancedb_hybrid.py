"""LanceDB hybrid search, in process and with a table for each lane: with sentence-transformers, or tuned.

Reads the job as JSON on standard input, and prints its timings and result keys as JSON.
"""

import json
import sys
import tempfile
import time
from functools import partial

import lancedb
import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from sentence_transformers import SentenceTransformer

INT8_MODEL = "Xenova/all-MiniLM-L6-v2"
TOKENS_PER_BATCH = 256


def timed(work, items):
    seconds, results = [], []
    for item in items:
        started = time.perf_counter()
        results.append(work(item))
        seconds.append(time.perf_counter() - started)
    return seconds, results


def int8_encoder(model):
    """The hub's int8 ONNX export of the model, on batches sorted by length."""
    session = onnxruntime.InferenceSession(hf_hub_download(INT8_MODEL, "onnx/model_quantized.onnx"))

    def encode(texts):
        ids = model.tokenizer(texts, truncation=True, max_length=model.max_seq_length)["input_ids"]
        order, vectors = sorted(range(len(ids)), key=lambda at: -len(ids[at])), [None] * len(ids)
        while order:
            width = len(ids[order[0]])
            batch, order = order[: max(1, TOKENS_PER_BATCH // width)], order[max(1, TOKENS_PER_BATCH // width) :]
            padded = np.array([ids[at] + [0] * (width - len(ids[at])) for at in batch])
            mask = (padded > 0).astype(np.int64)
            states = session.run(None, {"input_ids": padded, "attention_mask": mask, "token_type_ids": 0 * mask})[0]
            for at, pooled in zip(batch, (states * mask[:, :, None].astype(np.float32)).sum(axis=1), strict=True):
                vectors[at] = pooled / np.linalg.norm(pooled)
        return vectors

    return encode


def measure(job, database):
    model = SentenceTransformer(job["model"], device="cpu")
    encode = int8_encoder(model) if job["tuned"] else partial(model.encode, normalize_embeddings=True)
    tables = {}

    def rows(records):
        vectors = encode([record["content"] for record in records])
        return [{"key": r["key"], "text": r["content"], "vector": v} for r, v in zip(records, vectors, strict=True)]

    def load(lane):
        tables[lane] = database.create_table(lane, rows([r for r in job["records"] if r["lane"] == lane]))
        tables[lane].create_fts_index("text")

    def find(asked):
        [vector] = encode([asked["query"]])
        search = tables[asked["lane"]].search(query_type="hybrid").vector(vector).text(asked["query"])
        return [row["key"] for row in search.limit(10).to_list()]

    rows(job["records"][:64])
    loading, _ = timed(load, dict.fromkeys(record["lane"] for record in job["records"]))
    finds, keys = timed(find, job["questions"])
    writes, _ = timed(lambda record: tables[record["lane"]].add(rows([record])), job["singles"])
    return {
        "name": f"LanceDB {lancedb.__version__} hybrid, {'int8 ONNX' if job['tuned'] else 'sentence-transformers'}",
        "load": sum(loading),
        "finds": finds,
        "keys": keys,
        "writes": writes,
    }


with tempfile.TemporaryDirectory() as folder:
    print(json.dumps(measure(json.load(sys.stdin), lancedb.connect(folder))))
