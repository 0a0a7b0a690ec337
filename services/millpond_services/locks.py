"""Keeps two engines, or two stores, out of one folder."""

import contextlib
import fcntl
from collections.abc import Iterator
from pathlib import Path

from millpond.errors import SetupError


@contextlib.contextmanager
def hold_folder(folder: Path) -> Iterator[None]:
    """The lock is a file beside the folder's contents, and ends with the process however that ends."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        file = (folder / "millpond.lock").open("a")
    except OSError as error:
        raise SetupError(f"cannot use the data folder {folder}: {error.strerror}") from None
    with file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise SetupError(f"another engine is already using {folder}; stop it, or choose another --data") from None
        yield
