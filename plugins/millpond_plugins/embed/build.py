"""Writes a model's graph to standard output. It runs as a process of its own, so the encoder keeps none of its memory.

Usage: python -m millpond_plugins.embed.build FOLDER PEAK states|relevance
"""

import json
import sys
from pathlib import Path

from millpond_plugins.embed.calibration import activations
from millpond_plugins.embed.graph import read_weights
from millpond_plugins.embed.integer_graph import IntegerGraph
from millpond_plugins.embed.session import open_tokenizer


def build_graph(folder: Path, peak: int, *, cross: bool) -> bytes:
    """Its output is each token's state or, with `cross`, each pair's relevance. Weights range up to ±`peak`."""
    weights, config = read_weights(folder), json.loads((folder / "config.json").read_bytes())
    graph = IntegerGraph(weights, config, activations(weights, config, open_tokenizer(folder), cross=cross), peak)
    return graph.serialized(graph.relevance() if cross else graph.states())


if __name__ == "__main__":
    try:
        sys.stdout.buffer.write(build_graph(Path(sys.argv[1]), int(sys.argv[2]), cross=sys.argv[3] == "relevance"))
    except KeyError as error:
        sys.exit(f"it lacks {error}; it is not a BERT-family model of this kind")
