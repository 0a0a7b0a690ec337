"""Fences, which let the store refuse a write that was worked out from input that has since changed or been erased."""

from millpond.errors import MillpondError
from millpond_services.store.database import Table, Txn
from millpond_services.store.part import Part

type Fence = tuple[str, int]
"""The name of the input, and its count when it was read."""

FENCES = Table("fences", int)
ERASED_AT = Table("fences_erased_at", int)
"""The count that an input's last erasure gave it."""


def current(txn: Txn, name: str) -> Fence:
    return name, FENCES.get(txn, name.encode()) or 0


def advance(txn: Txn, name: str, *, erased: bool = False) -> None:
    """From now on, writes that carry an earlier fence of this name are refused."""
    FENCES.put(txn, name.encode(), count := current(txn, name)[1] + 1)
    if erased:
        ERASED_AT.put(txn, name.encode(), count)


def erased_since(txn: Txn, fence: Fence) -> bool:
    return fence[1] < (ERASED_AT.get(txn, fence[0].encode()) or 0)


def check(txn: Txn, fence: Fence) -> None:
    if fence != current(txn, fence[0]):
        raise MillpondError("conflict", f"{fence[0]} has changed since this write was made from it")


PART = Part([FENCES, ERASED_AT])
