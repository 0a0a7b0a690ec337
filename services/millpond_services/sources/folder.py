"""`folder`: keeps a lane in step with the files under a folder, which it only ever reads.

Every poll compares the whole folder with the cursor, so it does not matter how a file was saved, or whether anything
was watching at the time. Watching only brings the next poll forward.
"""

import asyncio
import os
import time
from collections.abc import Callable
from fnmatch import fnmatch
from functools import cache
from itertools import batched
from pathlib import Path
from typing import NamedTuple

import msgspec

from millpond.config.sources import Text, check_path
from millpond.errors import TryAgain
from millpond_services.files.items import Failed
from millpond_services.files.walk import walk
from millpond_services.sinks.base import MIRROR_MARKER
from millpond_services.sources.base import Poll, Seconds, Source
from millpond_services.sources.cursors import hidden
from millpond_services.sources.folder_files import Known, Reading

_SETTLING_NANOS = 2 * 10**9
"""A file this young could change again within its file system's clock tick, so it is read again next time."""
_FILES_PER_CHECKPOINT = 2000


class _Found(NamedTuple):
    path: Path
    signature: str
    folders: list[str]


class Folder(Source, frozen=True, kw_only=True):
    source_types = ("note", "document", "email", "article", "rss-item", "chat", "webhook")

    path: Text
    exclude: list[Text] = []
    """Patterns such as `Templates` or `*.json`, for files and folders at any depth."""
    interval: Seconds = 60

    def __post_init__(self) -> None:
        super().__post_init__()
        check_path(self.path)

    @property
    def root(self) -> Path:
        return check_path(self.path).resolve()

    async def watch(self, wake: Callable[[], None]) -> None:
        from watchfiles import awatch

        async for _ in awatch(self.root, debounce=1000, step=100, ignore_permission_denied=True):
            wake()

    async def poll(self, poll: Poll) -> None:
        files = poll.cursor["files"] = msgspec.convert(poll.cursor.get("files", {}), dict[str, Known])
        dropped = poll.cursor["dropped"] = set(poll.cursor.get("dropped", ()))
        found, failures = await asyncio.to_thread(self._scan, poll.registered)
        changed = [
            name
            for name, each in found.items()
            if not each.signature or name not in files or files[name].signature != each.signature
        ]
        for some in batched(changed, _FILES_PER_CHECKPOINT, strict=False):
            readings = {name: Reading(files.setdefault(name, Known())) for name in some}
            for name, reading in readings.items():
                await reading.send(found[name].path, poll.outbox)
            await poll.outbox.flush()
            for name, reading in readings.items():
                dropped.update(files[name].gave.keys() - reading.gave.keys())
                files[name] = Known(found[name].signature, found[name].folders, reading.gave)
            await poll.checkpoint()
        for failure in failures:
            await poll.outbox.add(failure)
        unseen = {hidden(failure.path) for failure in failures}
        for name in files.keys() - found.keys() - unseen:
            if unseen.isdisjoint(files[name].folders):
                dropped.update(files.pop(name).gave)
        # A chat has the same id in every export that holds it.
        for name in dropped and dropped.difference(*(each.gave for each in files.values())):
            await poll.outbox.delete(name)
        dropped.clear()

    def _scan(self, registered: list[str]) -> tuple[dict[str, _Found], list[Failed]]:
        """By the hash of its path, each file that is there; and what could not be looked at."""
        root, found, failures = self.root, {}, []
        if not root.is_dir():
            raise TryAgain(f"{root} is not a folder; its records are kept until it is back")
        accepted, start = hidden(registered), len(str(root).rstrip("/"))

        @cache
        def folders(folder: str) -> list[str]:
            return [hidden(folder), *(folders(os.path.dirname(folder)) if len(folder) > len(str(root)) else ())]

        @cache
        def is_mirror(folder: str) -> bool:
            """Reading one back in would feed the lane with itself, for ever."""
            return os.path.exists(os.path.join(folder, MIRROR_MARKER))

        for each in walk(root):
            path = str(each) if isinstance(each, Path) else each.path
            if self._excludes(path[start:]) or is_mirror(folder := os.path.dirname(path)):
                continue
            if isinstance(each, Failed):
                failures.append(each)
            elif isinstance(each, Path):
                try:
                    found[hidden(path)] = _Found(each, _signature(path, accepted), folders(folder))
                except FileNotFoundError:
                    continue
                except OSError as error:
                    failures.append(Failed(path, error.strerror or "it cannot be read"))
        return found, failures

    def _excludes(self, inside: str) -> bool:
        return any(fnmatch(f"{inside}/", f"*/{pattern.strip('/')}/*") for pattern in self.exclude)


def _signature(path: str, accepted: str) -> str:
    """Changes when the file does, or the source types that the engine accepts. Empty if that cannot be relied on."""
    stat = os.stat(path)
    if abs(time.time_ns() - stat.st_ctime_ns) < _SETTLING_NANOS:
        return ""
    return hidden(accepted, stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
