"""The graph in 8-bit integers, with every scale fixed beforehand, so that no text affects another in its batch."""

from typing import Any, NamedTuple

import numpy as np
from onnx import TensorProto

from millpond_plugins.embed.graph import RUNTIME, Array, Graph

_ONE, _ZERO, _MIDDLE = np.float32(1), np.uint8(0), np.uint8(128)
_HEADROOM = 1.25
"""How far other text may pass the sample's range before it is clipped."""


class Grid(NamedTuple):
    """For each channel, the integer `n` stands for `origin + n * step`."""

    origin: Array
    step: Array


class Linear(NamedTuple):
    """Row `i` of the matrix is `integers[i] * scales[i]`."""

    integers: Array
    scales: Array
    bias: Array


class Bends(NamedTuple):
    """An activation as straight lines: flat below `floor`, and with a slope of `middle` from `left` to `right`.

    The slope is 1 to the right of these, and `2 * middle - 1` to the left.
    """

    floor: float
    left: float
    right: float
    middle: float


_GELU = Bends(-2.69, -0.443, 0.322, 0.459)  # By least squares; its RMS error, 0.016, is half a usual step.
_BENDS = {"gelu": _GELU, "gelu_new": _GELU, "relu": Bends(0, 0, 0, 0.5)}


class IntegerGraph(Graph):
    """`seen` holds a sample of each of the float32 graph's `taps`. Weights range up to ±`peak`."""

    def __init__(self, weights: dict[str, Array], config: dict[str, Any], seen: dict[str, Array], peak: int) -> None:
        super().__init__(weights, config)
        self._seen = seen
        self._peak = peak
        # One product gives three rows for each token: its query, its key and its value.
        queries, keys = (self.node("Mul", rows, np.array(3)) for rows in ("queries", "keys"))
        self._projected_rows = queries, self.node("Add", keys, np.array(1)), self.node("Add", keys, np.array(2))

    def words(self) -> str:
        table = self.weights["embeddings.word_embeddings.weight"].astype(np.float16)
        return self.node("Cast", self.node("Gather", table, "ids"), to=TensorProto.FLOAT)

    def attend(self, x: str, norm: str, name: str) -> str:
        grid = self._grid(f"{name}.self.query.in")
        levels, residual = self._normalized_onto(grid, x, norm)
        # Attention works on the levels themselves. Softmax ignores the keys' origin, and the queries take over their
        # steps; a weighted mean of values stays on the values' grid.
        keys, values = self._grid(f"{name}.self.key.out"), self._grid(f"{name}.self.value.out")
        scale = (np.abs(self._seen[f"{name}.self.query.out"]) * keys.step).max() * _HEADROOM / 127
        queries = Grid(np.zeros_like(keys.step), scale / keys.step)
        layers = [self._linear(f"{name}.self.{part}", grid) for part in ("query", "key", "value")]
        projected = self._to_bytes(levels, layers, [queries, keys, values], _MIDDLE)
        padded = [
            self.node("DequantizeLinear", self.node("Gather", projected, rows), np.float32(factor), _MIDDLE)
            for rows, factor in zip(self._projected_rows, (scale, 1, 1), strict=True)
        ]
        attended = self.attention(*padded)
        attended = self.unpadded(self.node("QuantizeLinear", attended, _ONE, _MIDDLE))
        output = self._to_floats(attended, _MIDDLE, self._linear(f"{name}.output.dense", values), grid.origin)
        return self.node("Add", output, residual)

    def feed_forward(self, x: str, norm: str, name: str) -> str:
        """The activation takes four quick passes over bytes. Each neuron has its own grid, as a few reach far out."""
        inner, outer = f"{name}.intermediate.dense", f"{name}.output.dense"
        grid = self._grid(f"{inner}.in")
        levels, residual = self._normalized_onto(grid, x, norm)
        bends, before = _BENDS[self.config["hidden_act"]], self._seen[f"{inner}.out"]
        highest = before.max(axis=0).clip(min=1)
        step = (np.maximum(highest, np.percentile(highest, 99)) * _HEADROOM - bends.floor) / 255
        onto = Grid(np.full_like(step, bends.floor), step)
        left, right = (np.round((bend - bends.floor) / step).astype(np.uint8) for bend in (bends.left, bends.right))
        shares = np.float32(bends.middle), np.float32(1 - bends.middle)

        levels = self._to_bytes(levels, [self._linear(inner, grid)], [onto], _ZERO)
        away = self.node("Sub", self.node("Max", levels, right), self.node("Min", levels, left))
        levels = self.node("QLinearAdd", levels, shares[0], _ZERO, away, shares[1], _ZERO, _ONE, _ZERO, domain=RUNTIME)

        sample = np.round((before - onto.origin) / step).clip(0, 255)
        sample = np.round(shares[0] * sample + shares[1] * (np.maximum(sample, right) - np.minimum(sample, left)))
        activated = _fitted(sample, self._seen[f"{outer}.in"], step)
        return self.node("Add", self._to_floats(levels, _ZERO, self._linear(outer, activated), grid.origin), residual)

    def _grid(self, tap: str) -> Grid:
        """Most channels share one wide range, since the sample may have missed their extremes."""
        low, high = self._seen[tap].min(axis=0), self._seen[tap].max(axis=0)
        spans = (high - low).clip(min=1e-6)
        return Grid((low + high) / 2, np.maximum(spans, np.percentile(spans, 90)) * _HEADROOM / 254)

    def _normalized_onto(self, grid: Grid, x: str, norm: str) -> tuple[str, str]:
        """The normalised `x` as levels of the grid, and in full precision less the grid's origin."""
        scale, shift = self.parameters(norm)
        levels = self.normalized(x, scale / grid.step, (shift - grid.origin) / grid.step)
        return self.node("QuantizeLinear", levels, _ONE, _MIDDLE), self.node("Mul", levels, grid.step)

    def _linear(self, name: str, grid: Grid) -> Linear:
        """The layer, for inputs that are levels of the grid."""
        matrix, bias = self.parameters(name)
        matrix = matrix * grid.step
        scales = np.abs(matrix).max(axis=1).clip(min=1e-7) / self._peak
        integers = np.round(matrix / scales[:, None])
        # The origin goes through the rounded weights. Through the exact ones, it would magnify their rounding.
        return Linear(integers.astype(np.int8), scales, bias + scales * (integers @ (grid.origin / grid.step)))

    def _to_floats(self, levels: str, zero: np.uint8, layer: Linear, plus: Array) -> str:
        inputs = levels, layer.integers.T, _ONE, layer.scales, zero, "", layer.bias + plus
        return self.node("MatMulIntegerToFloat", *inputs, domain=RUNTIME)

    def _to_bytes(self, levels: str, layers: list[Linear], grids: list[Grid], zero: np.uint8) -> str:
        """For each token, a row from each layer, on that layer's grid.

        It is a convolution one token wide: the runtime's only product that rescales its sums while still in registers.
        """
        layer = Linear(*map(np.concatenate, zip(*layers, strict=True)))
        onto = Grid(*map(np.concatenate, zip(*grids, strict=True)))
        image = self.node("Unsqueeze", levels, np.array([0]))
        bias = np.round((layer.bias - onto.origin) / layer.scales).clip(-(2**30), 2**30).astype(np.int32)
        kernel = layer.integers[:, :, None], layer.scales / onto.step, np.int8(0)
        y = self.node("QLinearConv", image, _ONE, _MIDDLE, *kernel, _ONE, zero, bias, domain=RUNTIME, channels_last=1)
        return self.node("Reshape", y, np.array([-1, len(layers[0].bias)]))


def _fitted(levels: Array, exact: Array, step: Array) -> Grid:
    """The grid on which `levels` come nearest to `exact`. A channel that hardly varies keeps to `step`."""
    centred, caution = levels - levels.mean(axis=0), 4
    step = ((centred * exact).mean(axis=0) + caution * step) / ((centred * centred).mean(axis=0) + caution)
    return Grid(exact.mean(axis=0) - levels.mean(axis=0) * step, step)
