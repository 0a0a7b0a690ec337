"""LanceDB's hybrid search, in process and with a table for each lane: with sentence-transformers, or tuned."""

from functools import partial

import lancedb
from int8 import int8_encoder
from job import run
from lancedb.index import FTS


def torch_encoder(model):
    from sentence_transformers import SentenceTransformer

    return partial(SentenceTransformer(model, device="cpu").encode, normalize_embeddings=True)


class LanceDB:
    def __init__(self, folder, model, tuned):
        self.name = f"LanceDB {lancedb.__version__} hybrid, {'int8 ONNX' if tuned else 'PyTorch'}"
        self.database, self.tables = lancedb.connect(folder), {}
        self.encode = (int8_encoder if tuned else torch_encoder)(model)

    def rows(self, records):
        vectors = self.encode([record["content"] for record in records])
        return [{"key": r["key"], "text": r["content"], "vector": v} for r, v in zip(records, vectors, strict=True)]

    def load(self, lane, records):
        self.tables[lane] = self.database.create_table(lane, self.rows(records))
        self.tables[lane].create_index("text", config=FTS())

    def add(self, record):
        self.tables[record["lane"]].add(self.rows([record]))

    def find(self, lane, query):
        search = self.tables[lane].search(query_type="hybrid").vector(self.encode([query])[0]).text(query)
        return [row["key"] for row in search.limit(10).to_list()]


run(LanceDB)
