"""mem0 with no language model (`infer=False`), a local embedder and its default store, Qdrant in process, on disk.

A lane is a user. BM25 is on, with scikit-learn's stop words in place of a list that it would download. spaCy, which
adds lemmas and entities, is left out as in a plain install; mem0 would fetch its model from GitHub.
"""

import os
from importlib.metadata import version

from fastembed import SparseTextEmbedding
from job import run
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS


class Mem0:
    def __init__(self, folder, model, _tuned):
        os.environ["MEM0_DIR"] = str(folder)  # Read on import.
        from mem0 import Memory

        self.name = f"mem0 {version('mem0ai')} hybrid, PyTorch, no LLM"
        store = {"path": str(folder / "qdrant"), "on_disk": True, "embedding_model_dims": 384}
        self.memory = Memory.from_config(
            {
                "embedder": {"provider": "huggingface", "config": {"model": model}},
                "vector_store": {"provider": "qdrant", "config": store},
                "llm": {"provider": "openai", "config": {"api_key": "never used"}},
            }
        )
        self.memory.vector_store._bm25_encoder = SparseTextEmbedding(
            "Qdrant/bm25", cache_dir=str(folder), specific_model_path=str(folder), stopwords=set(ENGLISH_STOP_WORDS)
        )
        self.keys = {}

    def load(self, lane, records):
        messages = [{"role": "user", "content": record["content"]} for record in records]
        added = self.memory.add(messages, user_id=lane, infer=False)["results"]
        self.keys.update((each["id"], record["key"]) for each, record in zip(added, records, strict=True))

    def add(self, record):
        self.load(record["lane"], [record])

    def find(self, lane, query):
        found = self.memory.search(query, top_k=10, filters={"user_id": lane})["results"]
        return [self.keys[each["id"]] for each in found]


run(Mem0)
