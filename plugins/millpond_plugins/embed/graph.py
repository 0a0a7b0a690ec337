"""Assembles the ONNX graph of a BERT model from its safetensors, without PyTorch.

The tokens of a batch lie end to end, as `batches.packed` lays them out. Only attention sees them padded into rows.
"""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

RUNTIME = "com.microsoft"
_ACTIVATIONS = {"gelu": ("Gelu", RUNTIME), "gelu_new": ("FastGelu", RUNTIME), "relu": ("Relu", "")}
_INPUTS = ("ids", "segments", "positions", "queries", "keys", "real", "firsts", "lengths")

type Array = NDArray[Any]


def read_weights(folder: Path) -> dict[str, Array]:
    return {
        _plain(name): each.astype(np.float32, copy=False)
        for name, each in load_file(folder / "model.safetensors").items()
    }


def _plain(name: str) -> str:
    """Early BERT checkpoints call a LayerNorm's weight and bias gamma and beta."""
    return name.removeprefix("bert.").removeprefix("roberta.").replace(".gamma", ".weight").replace(".beta", ".bias")


class Graph:
    """The model in float32, as it was trained. A weight or setting that is missing raises `KeyError`."""

    def __init__(self, weights: dict[str, Array], config: dict[str, Any]) -> None:
        self.weights = weights
        self.config = config
        self.taps: dict[str, str] = {}
        """The tensors that go into and come out of each linear layer, as `NAME.in` and `NAME.out`."""
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def node(self, kind: str, *inputs: Any, domain: str = "", **attributes: Any) -> str:
        """An input is a tensor's name, or a constant."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = f"n{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [output], domain=domain, **attributes))
        return output

    def _constant(self, array: Array) -> str:
        self._constants.append(numpy_helper.from_array(np.asarray(array, order="C"), f"c{len(self._constants)}"))
        return str(self._constants[-1].name)

    def parameters(self, name: str) -> tuple[Array, Array]:
        return self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]

    def linear(self, x: str, name: str) -> str:
        y = self.node("Gemm", x, *self.parameters(name), transB=1)
        self.taps |= {f"{name}.in": x, f"{name}.out": y}
        return y

    def normalized(self, x: str, scale: Array, shift: Array) -> str:
        # The runtime's fused SkipLayerNormalization is not vectorised, and takes nine times as long as Add and this.
        return self.node("LayerNormalization", x, scale, shift, epsilon=self.config.get("layer_norm_eps", 1e-12))

    def attention(self, queries: str, keys: str, values: str) -> str:
        heads = self.config["num_attention_heads"]
        return self.node(
            "Attention", queries, keys, values, "", "", "", "lengths", q_num_heads=heads, kv_num_heads=heads
        )

    def unpadded(self, rows: str) -> str:
        return self.node("Gather", self.node("Flatten", rows, axis=2), "real")

    def embeddings(self, words: str) -> str:
        # RoBERTa's positions start after its padding token's.
        skipped = self.config.get("pad_token_id", 1) + 1 if "roberta" in self.config["model_type"] else 0
        positions = self.node("Gather", self.weights["embeddings.position_embeddings.weight"][skipped:], "positions")
        segments = self.node("Gather", self.weights["embeddings.token_type_embeddings.weight"], "segments")
        return self.node("Add", words, self.node("Add", segments, positions))

    def words(self) -> str:
        return self.node("Gather", self.weights["embeddings.word_embeddings.weight"], "ids")

    def attend(self, x: str, norm: str, name: str) -> str:
        """Like `feed_forward`, takes a sum that `norm` is yet to normalise, and gives the next such sum."""
        x = self.normalized(x, *self.parameters(norm))
        projections = [
            self.node("Gather", self.linear(x, f"{name}.self.{part}"), rows)
            for part, rows in (("query", "queries"), ("key", "keys"), ("value", "keys"))
        ]
        return self.node("Add", self.linear(self.unpadded(self.attention(*projections)), f"{name}.output.dense"), x)

    def feed_forward(self, x: str, norm: str, name: str) -> str:
        x = self.normalized(x, *self.parameters(norm))
        activation, domain = _ACTIVATIONS[self.config["hidden_act"]]
        inner = self.node(activation, self.linear(x, f"{name}.intermediate.dense"), domain=domain)
        return self.node("Add", self.linear(inner, f"{name}.output.dense"), x)

    def states(self, *, firsts: bool = False) -> str:
        """Adds the whole encoder, which gives a state for each token or, with `firsts`, for the first of each text."""
        x, norm = self.embeddings(self.words()), "embeddings.LayerNorm"
        for index in range(self.config["num_hidden_layers"]):
            name = f"encoder.layer.{index}"
            x = self.attend(x, norm, f"{name}.attention")
            if firsts and index == self.config["num_hidden_layers"] - 1:
                x = self.node("Gather", x, "firsts")
            x = self.feed_forward(x, f"{name}.attention.output.LayerNorm", name)
            norm = f"{name}.output.LayerNorm"
        return self.normalized(x, *self.parameters(norm))

    def relevance(self) -> str:
        """Adds the encoder and a cross-encoder's head, which gives logits for each pair."""
        first, second = (
            ("pooler.dense", "classifier")
            if "classifier.weight" in self.weights
            else ("classifier.dense", "classifier.out_proj")
        )
        return self.linear(self.node("Tanh", self.linear(self.states(firsts=True), first)), second)

    def serialized(self, *outputs: str) -> bytes:
        inputs = [helper.make_tensor_value_info(name, TensorProto.INT64, None) for name in _INPUTS]
        results = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs]
        graph = helper.make_graph(self._nodes, "bert", inputs, results, self._constants)
        opsets = [helper.make_opsetid("", 24), helper.make_opsetid(RUNTIME, 1)]
        return bytes(helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString())
