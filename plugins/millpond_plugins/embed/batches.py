"""Groups texts into batches, and lays a batch out for the graph."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

TOKENS_PER_BATCH = 256
"""Small batches stay in the processor's cache, and let a question in soon."""

_KEYS_MULTIPLE = 16
"""Attention over whole vector registers of keys is quicker than over fewer keys."""


def batches_by_length(lengths: Sequence[int]) -> Iterator[list[int]]:
    """Positions in `lengths`, grouped so that attention needs little padding."""
    batch: list[int] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and (len(batch) + 1) * lengths[index] > TOKENS_PER_BATCH:
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch


def packed(ids: Sequence[Sequence[int]], segments: Sequence[Sequence[int]] = ()) -> dict[str, NDArray[np.int64]]:
    """The graph's inputs: every text's tokens end to end, and the indices that pad them into rows and back."""
    lengths = np.array([len(each) for each in ids], np.int64)
    firsts = lengths.cumsum() - lengths
    longest = max(map(len, ids))
    columns = np.arange(longest + -longest % _KEYS_MULTIPLE)
    keys = firsts[:, None] + columns % lengths[:, None]
    rows, positions = (columns < lengths[:, None]).nonzero()
    return {
        "ids": np.fromiter(chain.from_iterable(ids), np.int64),
        "segments": np.fromiter(chain.from_iterable(segments), np.int64) if segments else np.zeros(1, np.int64),
        "positions": positions,
        "queries": keys[:, :longest],
        "keys": keys,
        "real": rows * longest + positions,
        "firsts": firsts,
        "lengths": lengths,
    }
