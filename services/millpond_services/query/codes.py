"""FAISS's side of a vector index: fitting codes of one bit a dimension, and scanning rows."""

from typing import Any

import faiss
import numpy as np

from millpond_services.query.arrays import Docs, Mask
from millpond_services.vector_rows import Vector

_DIMENSIONS_PER_CODE = 4
_MOST_CODES = 256
"""FAISS adds up a byte for each code in 16 bits."""
_TRAINING_ROUNDS = 6

# Queries are small, and the other cores belong to the encoder.
faiss.omp_set_num_threads(1)


def whole_vectors(width: int) -> Any:
    return faiss.IndexFlatIP(width)


def codes_fitted_to(sample: Vector) -> Any:
    """An empty index. It ranks by distance, which for unit vectors is the order of cosines, and loses far less."""
    width = sample.shape[1]
    counts = [count for count in range(1, _MOST_CODES + 1) if width % count == 0]
    codes = next((count for count in counts if count * _DIMENSIONS_PER_CODE >= width), counts[-1])
    index = faiss.IndexPQFastScan(width, codes, 4, faiss.METRIC_L2)
    index.pq.cp.niter = _TRAINING_ROUNDS
    index.train(sample)
    return index


def scan(index: Any, question: Vector, count: int, among: Mask | None = None) -> Docs:
    """Up to `count` rows, the closest first."""
    options = None
    if among is not None:
        # The search borrows these two, so they need names that outlive it.
        bits = np.packbits(among, bitorder="little")
        selector = faiss.IDSelectorBitmap(len(bits), faiss.swig_ptr(bits))
        options = faiss.SearchParameters()
        options.sel = selector
    rows: Docs = index.search(question[None], count, params=options)[1][0]
    return rows[rows >= 0]
