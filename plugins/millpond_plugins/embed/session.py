"""Opens a graph in ONNX Runtime, and a model's tokenizer."""

import os
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer


def open_session(graph: Path | bytes) -> Any:
    """A run uses one thread, and any number of threads may run the session at once."""
    # Unless this is set before its import, the runtime reports its use to its makers.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    # The runtime's arena hands one core's buffers to another, at a sixth of the speed. malloc keeps them apart.
    options.enable_mem_pattern = options.enable_cpu_mem_arena = False
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])


def open_tokenizer(folder: Path) -> Any:
    """It neither pads nor truncates unless asked."""
    tokenizer = Tokenizer.from_file(folder / "tokenizer.json")
    tokenizer.padding = tokenizer.truncation = None
    return tokenizer.compile()
