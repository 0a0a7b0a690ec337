"""Free space on the store's disk."""

import shutil
from pathlib import Path

from millpond import limits
from millpond.errors import TryAgain

_RESERVE_BYTES = 64 * limits.MIB
"""Kept for the writes that are already accepted. A small disk keeps a tenth of itself."""

FULL = "the store's disk is full"


def is_full(folder: Path) -> bool:
    usage = shutil.disk_usage(folder)
    return usage.free < min(_RESERVE_BYTES, usage.total // 10)


def require_room(folder: Path) -> None:
    if is_full(folder):
        raise TryAgain(f"{FULL}, so nothing was written; free some space and send it again", "overloaded")
