"""Named files in a folder or under an S3 URL. Every method blocks, so the engine calls them in a thread."""

import contextlib
import os
import secrets
from collections.abc import Iterable, Iterator
from datetime import timedelta
from pathlib import Path
from typing import Protocol

from millpond.errors import SetupError, TryAgain

_PIECE_BYTES = 4 * 1024 * 1024
_PARTIAL = ".partial"


class Shelf(Protocol):
    """A method raises `TryAgain` while the place cannot be used, or if a file that it needs has gone."""

    def sizes(self) -> dict[str, int]:
        """Of every file, by name."""

    def read(self, name: str) -> Iterator[bytes]: ...

    def write(self, name: str, pieces: Iterable[bytes]) -> None:
        """Makes or replaces the file whole or not at all, and returns once it would outlast a power cut."""

    def remove(self, names: Iterable[str]) -> None: ...

    def remove_unfinished(self) -> None:
        """What a crash left half written. A write that is under way then fails, and is tried again."""


def open_shelf(location: str | Path, inside: str = "") -> Shelf:
    scheme, is_url, _ = str(location).partition("://")
    if not is_url:
        return Folder(Path(location).expanduser() / inside)
    if scheme != "s3":
        raise SetupError(f"the `archive` and `snapshots` settings take a folder or an s3:// URL, not {scheme}://")
    return Bucket(f"{str(location).rstrip('/')}/{inside}")


def sync_folder(folder: Path) -> None:
    """Makes new, renamed and removed names last."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


class Folder:
    def __init__(self, path: Path) -> None:
        self._path = path

    def __str__(self) -> str:
        return str(self._path)

    @contextlib.contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise TryAgain(f"cannot use {error.filename or self}: {error.strerror}") from None

    def sizes(self) -> dict[str, int]:
        found = {}
        with self._reaching():
            for name in os.listdir(self._path) if self._path.exists() else ():
                with contextlib.suppress(FileNotFoundError):
                    found[name] = os.stat(f"{self._path}/{name}").st_size
        return found

    def read(self, name: str) -> Iterator[bytes]:
        with self._reaching(), (self._path / name).open("rb") as file:
            while piece := file.read(_PIECE_BYTES):
                yield piece

    def write(self, name: str, pieces: Iterable[bytes]) -> None:
        partial = self._path / f".{name}.{secrets.token_hex(4)}{_PARTIAL}"
        with self._reaching():
            for folder in [each for each in (self._path, *self._path.parents) if not each.exists()][::-1]:
                folder.mkdir(mode=0o700, exist_ok=True)
                sync_folder(folder.parent)
            try:
                with os.fdopen(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
                    file.writelines(pieces)
                    file.flush()
                    os.fsync(file.fileno())
                partial.replace(self._path / name)
            finally:
                partial.unlink(missing_ok=True)
            sync_folder(self._path)

    def remove(self, names: Iterable[str]) -> None:
        paths = [self._path / name for name in names]
        with self._reaching():
            for path in paths:
                path.unlink(missing_ok=True)
            if paths:
                sync_folder(self._path)

    def remove_unfinished(self) -> None:
        self.remove(name for name in self.sizes() if name.endswith(_PARTIAL))


class Bucket:
    """The endpoint, region and credentials come from the usual `AWS_*` variables."""

    def __init__(self, url: str) -> None:
        from obstore.exceptions import BaseError
        from obstore.store import S3Store

        self._url = url
        self._errors = (BaseError, OSError)
        try:
            self._objects = S3Store.from_url(
                url, retry_config={"max_retries": 2, "retry_timeout": timedelta(seconds=5)}
            )
        except (BaseError, ValueError) as error:
            raise SetupError(f"cannot use {url}: {str(error).splitlines()[0]}") from None

    def __str__(self) -> str:
        return self._url.rstrip("/")

    @contextlib.contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except self._errors as error:
            raise TryAgain(f"cannot use {self}: {str(error).splitlines()[0][:300]}") from None

    def sizes(self) -> dict[str, int]:
        with self._reaching():
            return {each["path"]: each["size"] for each in self._objects.list().collect()}

    def read(self, name: str) -> Iterator[bytes]:
        # In ranges, since the client's timeout is for a whole response and the reader may be slow.
        with self._reaching():
            size = self._objects.head(name)["size"]
            for start in range(0, size, _PIECE_BYTES):
                yield bytes(self._objects.get_range(name, start=start, end=min(size, start + _PIECE_BYTES)))

    def write(self, name: str, pieces: Iterable[bytes]) -> None:
        with self._reaching():
            self._objects.put(name, b"".join(pieces) if isinstance(pieces, list) else iter(pieces))

    def remove(self, names: Iterable[str]) -> None:
        with self._reaching():
            for name in names:
                with contextlib.suppress(FileNotFoundError):
                    self._objects.delete(name)

    def remove_unfinished(self) -> None:
        """S3 lists no unfinished upload as an object; a lifecycle rule of the bucket removes those."""
