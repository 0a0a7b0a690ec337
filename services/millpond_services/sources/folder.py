"""`folder`: keeps a lane in step with the files under a folder, which it only ever reads.

Every poll compares the whole folder with the cursor, so it does not matter how a file was saved, or whether anything
was watching at the time. Watching only brings the next poll forward.
"""

import asyncio
import os
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path

from millpond import limits
from millpond.config.sources import Text, check_path
from millpond.errors import Refusal, TryAgain
from millpond.wire.capture import Accepted
from millpond_services.files.items import Capture, Failed, Item, Row
from millpond_services.files.read import read_file
from millpond_services.files.walk import walk
from millpond_services.sinks.markdown import MARKER
from millpond_services.sources.base import Poll, Seconds, Source
from millpond_services.sources.cursors import hidden
from millpond_services.sources.outbox import Result

_SETTLING_NANOS = 2 * 10**9
"""A file this young could change again within its file system's clock tick, so it is read again next time."""
_FILES_PER_CHECKPOINT = 2000


@dataclass
class _Reading:
    """What one file gave."""

    signature: str
    ids: list[str] = field(default_factory=list)
    whole: bool = True

    def hear(self, result: Result) -> None:
        if isinstance(result, Refusal):
            self.whole = False
        else:
            self.ids.append(result.source_id if isinstance(result, Accepted) else result.sr_id)


class Folder(Source, frozen=True, kw_only=True):
    source_types = ("note", "document", "email", "article", "rss-item", "chat", "webhook")

    path: Text
    exclude: list[Text] = []
    """Patterns such as `Templates/*`, matched against each file's path within the folder and against its name."""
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
        files: dict[str, tuple[str, list[str]]] = poll.cursor.setdefault("files", {})
        """By the hash of its path, each file's signature and the ids that it gave."""
        found, failures = await asyncio.to_thread(self._scan, poll.registered)
        changed = [
            name for name, (_, signature) in found.items() if not signature or files.get(name, [""])[0] != signature
        ]
        for start in range(0, len(changed), _FILES_PER_CHECKPOINT):
            readings = {
                name: await _read(poll, *found[name]) for name in changed[start : start + _FILES_PER_CHECKPOINT]
            }
            await poll.outbox.flush()
            for name, reading in readings.items():
                before = files[name][1] if name in files else []
                # What could not be read this time is not known to be gone.
                files[name] = (reading.signature, sorted({*reading.ids, *(() if reading.whole else before)}))
                poll.cursor.setdefault("dropped", []).extend(set(before) - set(files[name][1]))
            await poll.checkpoint()
        for failure in failures:
            await poll.outbox.add(failure)
        dropped = set(poll.cursor.pop("dropped", ()))
        for name in () if failures else files.keys() - found.keys():
            dropped.update(files.pop(name)[1])
        # A chat has the same id in every export that holds it.
        for name in dropped and dropped.difference(*(ids for _, ids in files.values())):
            await poll.outbox.delete(name)

    def _scan(self, registered: list[str]) -> tuple[dict[str, tuple[Path, str]], list[Failed]]:
        root, found, failures = self.root, {}, []
        if not root.is_dir():
            raise TryAgain(f"{root} is not a folder; its records are kept until it is back")
        mirrors: dict[str, bool] = {}
        accepted, start = hidden(registered), len(str(root).rstrip("/")) + 1
        for each in walk(root):
            if isinstance(each, Failed):
                failures.append(each)
            if not isinstance(each, Path) or self._excludes((path := str(each))[start:]):
                continue
            # Reading a mirror back in would feed the lane with itself, for ever.
            if (folder := os.path.dirname(path)) not in mirrors:
                mirrors[folder] = os.path.exists(os.path.join(folder, MARKER))
            try:
                stat = os.stat(path)
            except FileNotFoundError:
                continue
            except OSError as error:
                failures.append(Failed(path, error.strerror or "it cannot be read"))
                continue
            settled = abs(time.time_ns() - stat.st_ctime_ns) > _SETTLING_NANOS
            signature = hidden(accepted, stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
            if not mirrors[folder]:
                found[hidden(path)] = (each, signature if settled else "")
        return found, failures

    def _excludes(self, relative: str) -> bool:
        return any(
            fnmatch(relative, pattern)
            or fnmatch(relative, f"{pattern.rstrip('/')}/*")
            or fnmatch(relative, f"*/{pattern}")
            for pattern in self.exclude
        )


async def _read(poll: Poll, path: Path, signature: str) -> _Reading:
    reading, items, more = _Reading(signature), read_file(path), True
    while more:
        some, more = await asyncio.to_thread(_take_some, items)
        for item in some:
            reading.whole &= not isinstance(item, Failed)
            if isinstance(item, Row):
                # A file that anyone may drop into the folder does not choose its lane.
                item.record.pop("lane", None)
            await poll.outbox.add(item, str(path), reading.hear)
    return reading


def _take_some(items: Iterator[Item]) -> tuple[list[Item], bool]:
    """The next few, and whether there may be more."""
    some, size = [], 0
    for item in items:
        some.append(item)
        if (size := size + (len(item.payload) if isinstance(item, Capture) else 16_384)) > limits.MIB:
            return some, True
    return some, False
