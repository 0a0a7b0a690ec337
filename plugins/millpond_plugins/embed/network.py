"""A BERT model in ONNX Runtime, with its tokenizer."""

from collections.abc import Iterator, Sequence

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Encoding, Tokenizer

from millpond_plugins.embed.files import ModelFiles

TOKENS_PER_BATCH = 256
"""Small batches stay in the processor's cache, and let a question in soon."""


def batches_by_length(encodings: Sequence[Encoding]) -> Iterator[list[int]]:
    """Positions in `encodings`, grouped so that little padding is needed."""
    batch: list[int] = []
    for index in sorted(range(len(encodings)), key=lambda index: len(encodings[index])):
        if batch and (len(batch) + 1) * len(encodings[index]) > TOKENS_PER_BATCH:
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch


class Network:
    """`run` uses one thread, and any number of threads may call it at once."""

    def __init__(self, files: ModelFiles, *, cross: bool) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.enable_mem_pattern = False
        self._session = onnxruntime.InferenceSession(str(files.graph(cross=cross)), options, ["CPUExecutionProvider"])
        tokenizer = Tokenizer.from_file(files.folder / "tokenizer.json")
        tokenizer.padding = tokenizer.truncation = None
        self.tokenizer = tokenizer.compile()
        self.max_tokens: int = min(512, files.config["max_position_embeddings"] - 2)
        self._segments = cross and files.config.get("type_vocab_size", 1) > 1

    def run(self, encodings: Sequence[Encoding]) -> tuple[NDArray[np.float32], NDArray[np.int32]]:
        """The graph's output, and each input's length."""
        lengths = np.array([len(each) for each in encodings], np.int32)
        ids, segments = np.zeros((2, len(encodings), lengths.max()), np.int32)
        for row, each in enumerate(encodings):
            ids[row, : len(each)] = each.ids
            if self._segments:
                segments[row, : len(each)] = each.type_ids
        inputs = {
            "ids": ids,
            "segments": segments,
            "positions": np.arange(ids.shape[1], dtype=np.int32),
            "lengths": lengths,
        }
        return self._session.run(None, inputs)[0], lengths
