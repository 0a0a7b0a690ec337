"""txtai's hybrid search with stored content, an index for each lane and one model for all. A write includes `save`."""

from importlib.metadata import version

from job import run
from txtai import Embeddings


class Txtai:
    def __init__(self, folder, model, _tuned):
        self.name = f"txtai {version('txtai')} hybrid, PyTorch"
        self.folder, self.model, self.loaded_models, self.indexes = folder, model, {}, {}

    def put(self, lane, records):
        self.indexes[lane].upsert([(record["key"], record["content"]) for record in records])
        self.indexes[lane].save(str(self.folder / lane))

    def load(self, lane, records):
        self.indexes[lane] = Embeddings(path=self.model, hybrid=True, content=True, models=self.loaded_models)
        self.put(lane, records)

    def add(self, record):
        self.put(record["lane"], [record])

    def find(self, lane, query):
        return [row["id"] for row in self.indexes[lane].search(query, 10)]


run(Txtai)
