"""Assembles an int8 ONNX graph of a BERT model from its safetensors, without PyTorch."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

from millpond.errors import SetupError

_RUNTIME = "com.microsoft"
_ACTIVATIONS = {"gelu": ("Gelu", _RUNTIME), "gelu_new": ("FastGelu", _RUNTIME), "relu": ("Relu", "")}

Array = NDArray[Any]


def _quantized(matrix: Array, peak: int) -> tuple[Array, Array]:
    """Each row scaled to its own range."""
    scales = np.maximum(np.abs(matrix).max(axis=1), 1e-12) / peak
    return np.round(matrix / scales[:, None]).astype(np.int8), scales.astype(np.float32)


class _Builder:
    def __init__(self, weights: dict[str, Array], config: dict[str, Any], peak: int) -> None:
        self.weights = weights
        self.config = config
        self.peak = peak
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def constant(self, array: Array) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(array, order="C"), f"c{len(self.constants)}"))
        return str(self.constants[-1].name)

    def node(self, kind: str, *inputs: str, domain: str = "", **attributes: Any) -> str:
        output = f"n{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, list(inputs), [output], domain=domain, **attributes))
        return output

    def linear(self, x: str, name: str) -> str:
        matrix, scales = _quantized(self.weights[f"{name}.weight"], self.peak)
        bias = self.constant(self.weights[f"{name}.bias"])
        return self.node(
            "DynamicQuantizeMatMul", x, self.constant(matrix.T), self.constant(scales), "", bias, domain=_RUNTIME
        )

    def normalized_sum(self, x: str, y: str, name: str) -> str:
        # The runtime's fused SkipLayerNormalization is not vectorised, and takes a third of the whole run.
        scale, shift = (self.constant(self.weights[f"{name}.LayerNorm.{part}"]) for part in ("weight", "bias"))
        epsilon = self.config.get("layer_norm_eps", 1e-12)
        return self.node("LayerNormalization", self.node("Add", x, y), scale, shift, epsilon=epsilon)

    def lookup(self, table: Array, ids: str) -> str:
        return self.node("Gather", self.constant(table), ids)

    def embeddings(self) -> str:
        words = self.lookup(self.weights["embeddings.word_embeddings.weight"].astype(np.float16), "ids")
        # RoBERTa's positions start after its padding token's.
        skipped = self.config.get("pad_token_id", 1) + 1 if "roberta" in self.config["model_type"] else 0
        positions = self.lookup(self.weights["embeddings.position_embeddings.weight"][skipped:], "positions")
        segments = self.lookup(self.weights["embeddings.token_type_embeddings.weight"], "segments")
        words = self.node("Cast", words, to=TensorProto.FLOAT)
        return self.normalized_sum(words, self.node("Add", segments, positions), "embeddings")

    def layer(self, x: str, name: str) -> str:
        projections = [self.linear(x, f"{name}.attention.self.{part}") for part in ("query", "key", "value")]
        heads = self.config["num_attention_heads"]
        attended = self.node("MultiHeadAttention", *projections, "", "lengths", domain=_RUNTIME, num_heads=heads)
        x = self.normalized_sum(self.linear(attended, f"{name}.attention.output.dense"), x, f"{name}.attention.output")
        activation, domain = _ACTIVATIONS[self.config["hidden_act"]]
        inner = self.node(activation, self.linear(x, f"{name}.intermediate.dense"), domain=domain)
        return self.normalized_sum(self.linear(inner, f"{name}.output.dense"), x, f"{name}.output")

    def relevance(self, x: str) -> str:
        """A cross-encoder's head, on the first token."""
        x = self.node("Gather", x, self.constant(np.array(0)), axis=1)
        names = (
            ("pooler.dense", "classifier")
            if "classifier.weight" in self.weights
            else ("classifier.dense", "classifier.out_proj")
        )
        for name in names:
            matrix, bias = (self.constant(self.weights[f"{name}.{part}"]) for part in ("weight", "bias"))
            x = self.node("Gemm", x if name == names[0] else self.node("Tanh", x), matrix, bias, transB=1)
        return x


def build_graph(folder: Path, config: dict[str, Any], peak: int, *, cross: bool) -> bytes:
    """Its output is each token's state or, with `cross`, each pair's relevance. Weights range up to ±`peak`."""
    stored = load_file(folder / "model.safetensors")
    weights = {
        name.removeprefix("bert.").removeprefix("roberta."): each.astype(np.float32) for name, each in stored.items()
    }
    builder = _Builder(weights, config, peak)
    try:
        x = builder.embeddings()
        for index in range(config["num_hidden_layers"]):
            x = builder.layer(x, f"encoder.layer.{index}")
        x = builder.relevance(x) if cross else x
    except KeyError as error:
        raise SetupError(f"the model in {folder} lacks {error}; it is not a BERT-family model of this kind") from None
    shapes = {
        "ids": ["batch", "tokens"],
        "segments": ["batch", "tokens"],
        "positions": ["tokens"],
        "lengths": ["batch"],
    }
    inputs = [helper.make_tensor_value_info(name, TensorProto.INT32, shape) for name, shape in shapes.items()]
    output = helper.make_tensor_value_info(x, TensorProto.FLOAT, None)
    graph = helper.make_graph(builder.nodes, "bert", inputs, [output], builder.constants)
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_RUNTIME, 1)]
    return bytes(helper.make_model(graph, opset_imports=opsets, ir_version=9).SerializeToString())
