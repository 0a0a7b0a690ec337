"""A BERT model in ONNX Runtime, with its tokenizer."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from tokenizers import Encoding

from millpond_plugins.embed.batches import packed
from millpond_plugins.embed.files import ModelFiles
from millpond_plugins.embed.session import open_session, open_tokenizer


class Network:
    """`run` uses one thread, and any number of threads may call it at once."""

    def __init__(self, files: ModelFiles, *, cross: bool) -> None:
        self.session = open_session(files.graph(cross=cross))
        self.tokenizer = open_tokenizer(files.folder)
        self.max_tokens: int = min(512, files.config["max_position_embeddings"] - 2)
        self._segments = cross and files.config.get("type_vocab_size", 1) > 1

    def run(self, encodings: Sequence[Encoding]) -> NDArray[np.float32]:
        """A row for each token of each text in turn or, from a cross-encoder, a row for each pair."""
        segments = [each.type_ids for each in encodings] if self._segments else ()
        output: NDArray[np.float32] = self.session.run(None, packed([each.ids for each in encodings], segments))[0]
        return output
