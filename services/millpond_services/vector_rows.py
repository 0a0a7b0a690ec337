"""Vectors as the store keeps them: one signed byte a dimension. A cosine is off by about 0.0004 for it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from millpond.wire.plugins import Embedded

type Vector = NDArray[np.float32]


def pack(answers: Sequence[Embedded]) -> list[bytes]:
    """Each answer's rows. A row is scaled to fill the range; only its direction counts, so the scale is not kept."""
    if not answers:
        return []
    flat = np.nan_to_num(np.frombuffer(b"".join([each.vectors for each in answers]), "<f2").astype(np.float32))
    sizes, chunks = np.array([(len(each.vectors) // 2, len(each.ends)) for each in answers]).T
    widths = np.repeat(sizes // chunks, chunks)
    peaks = np.maximum.reduceat(np.abs(flat), np.cumsum(widths) - widths).clip(1e-9)
    packed, ends = np.rint(flat * np.repeat(127 / peaks, widths)).astype(np.int8).tobytes(), np.cumsum(sizes).tolist()
    return [packed[start:end] for start, end in zip([0, *ends], ends, strict=False)]


def unpack(rows: bytes, width: int) -> Vector:
    """Unit vectors again."""
    return to_unit(np.frombuffer(rows, np.int8).reshape(-1, width).astype(np.float32))


def to_unit(vectors: Vector) -> Vector:
    """In place. A row of zeros stays so."""
    vectors *= 1 / np.sqrt(np.einsum("ij,ij->i", vectors, vectors)).clip(1e-9)[:, None]
    return vectors
