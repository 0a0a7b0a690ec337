"""Chroma's persistent client, with a collection for each lane. Only its hosted service has hybrid search.

Untuned, it has its own default embedder, which pads every text to 256 tokens. That would download its model from
Chroma's bucket, so it is given the same one from the hub; and it is made once, where Chroma makes it for each call.
"""

import chromadb
from chromadb.utils.embedding_functions import ONNXMiniLM_L6_V2
from huggingface_hub import hf_hub_download
from int8 import EXPORTS, int8_encoder
from job import run


def default_encoder(folder, model):
    class FromTheHub(ONNXMiniLM_L6_V2):
        DOWNLOAD_PATH, EXTRACTED_FOLDER_NAME = folder, ""

        def _download_model_if_not_exists(self):
            pass

    (folder / "model.onnx").symlink_to(hf_hub_download(EXPORTS, "onnx/model.onnx"))
    (folder / "tokenizer.json").symlink_to(hf_hub_download(model, "tokenizer.json"))
    return FromTheHub(["CPUExecutionProvider"])


class Chroma:
    def __init__(self, folder, model, tuned):
        self.name = f"Chroma {chromadb.__version__}, {'int8 ONNX' if tuned else 'its own embedder'}"
        self.client = chromadb.PersistentClient(folder / "chroma", chromadb.Settings(anonymized_telemetry=False))
        self.encode = int8_encoder(model) if tuned else default_encoder(folder, model)
        self.collections = {}

    def put(self, lane, records):
        texts = [record["content"] for record in records]
        self.collections[lane].add([record["key"] for record in records], self.encode(texts), documents=texts)

    def load(self, lane, records):
        self.collections[lane] = self.client.create_collection(lane, embedding_function=None)
        self.put(lane, records)

    def add(self, record):
        self.put(record["lane"], [record])

    def find(self, lane, query):
        return self.collections[lane].query(self.encode([query]), n_results=10)["ids"][0]


run(Chroma)
