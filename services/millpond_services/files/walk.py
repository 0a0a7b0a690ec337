"""Finds the files under a folder."""

import os
from collections.abc import Iterator
from pathlib import Path

from millpond_services.files.items import Failed, Skipped

_TOOL_FOLDERS = frozenset({"node_modules", "__pycache__", "__MACOSX", "site-packages", "$RECYCLE.BIN"})
_LEFTOVERS = ("~", ".tmp", ".swp", ".part", ".crdownload")


def is_maildir(folder: Path) -> bool:
    return (folder / "cur").is_dir() and (folder / "new").is_dir()


def walk(root: Path) -> Iterator[Path | Skipped | Failed]:
    """Every file under `root` in name order, or `root` itself if it is no folder.

    No link leads out of `root` or to a file twice: what a folder holds cannot make the walk read elsewhere.
    """
    if not root.is_dir():
        yield root
        return
    folders = [root]
    while folders:
        folder = folders.pop()
        try:
            with os.scandir(folder) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except OSError as error:
            yield Failed(str(folder), error.strerror or "cannot be listed")
            continue
        in_maildir = is_maildir(folder)
        inner = []
        for entry in entries:
            if reason := _why_skipped(entry, in_maildir):
                yield Skipped(entry.path, reason)
            elif entry.is_dir():
                inner.append(folder / entry.name)
            else:
                yield folder / entry.name
        folders += reversed(inner)


def _why_skipped(entry: os.DirEntry[str], in_maildir: bool) -> str | None:
    name = entry.name
    if entry.is_symlink():
        return "a symbolic link; name it by itself to read it"
    if name.startswith("."):
        # Maildir++ keeps its mailboxes in folders such as `.Sent`.
        return None if in_maildir and is_maildir(Path(entry.path)) else "hidden"
    if entry.is_dir():
        if in_maildir and name == "tmp":
            return "mail that is still being delivered"
        return "a tool's folder" if name in _TOOL_FOLDERS else None
    if name.endswith(_LEFTOVERS) or name.startswith("~$"):
        return "a temporary file"
    return None if entry.is_file() else "not a regular file"
