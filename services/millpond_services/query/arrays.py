"""Small array helpers that the query modules share."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from millpond_services.store.database import Table, Txn
from millpond_services.store.tables import lanes

type Docs = NDArray[np.intp]
type Mask = NDArray[np.bool_]
type Scores = NDArray[np.floating[Any]]

NO_DOCS: Docs = np.zeros(0, np.intp)


def grown(array: NDArray[Any], size: int) -> NDArray[Any]:
    """With room for `size` items, the new ones zero."""
    if len(array) >= size:
        return array
    larger = np.zeros(max(size, len(array) * 3 // 2), array.dtype)
    larger[: len(array)] = array
    return larger


def best(scores: NDArray[Any], count: int) -> Docs:
    """The positions of the `count` highest scores, in no order."""
    return scores.argpartition(-count)[-count:] if len(scores) > count else np.arange(len(scores))


def distinct(numbers: NDArray[Any]) -> NDArray[Any]:
    """In order. On a few hundred numbers, `np.unique` takes five times as long."""
    (ordered := numbers.flatten()).sort()
    first = np.empty(len(ordered), bool)
    first[:1] = True
    np.not_equal(ordered[1:], ordered[:-1], out=first[1:])
    return ordered[first]


def positions_in(members: NDArray[Any], size: int) -> Docs:
    """A table from each of these numbers, all below `size`, to its position among them. The rest of it is junk."""
    table = np.empty(size, np.intp)
    table[members] = np.arange(len(members))
    return table


def share_of_best(scores: Scores) -> Scores:
    return scores / max(float(scores.max(initial=0)), 1e-9)


def mask_of(size: int, docs: NDArray[Any]) -> Mask:
    mask = np.zeros(size, bool)
    mask[docs] = True
    return mask


def rows_of(
    txn: Txn, table: Table[bytes], prefix: bytes, lane: int, docs: set[int] | None
) -> Iterator[tuple[int, bytes]]:
    """From a table keyed by `prefix` and place: the rows of these documents, or of the whole lane."""
    if docs is None:
        for key, value in table.scan(txn, prefix + lanes.lane_prefix(lane)):
            yield int.from_bytes(key[-4:]), value
        return
    for doc in sorted(docs):
        if (row := table.get(txn, prefix + lanes.place_of(lane, doc))) is not None:
            yield doc, row
