"""Backup files: a snapshot fetched from a running engine, and put into an empty data folder."""

import asyncio
import base64
import contextlib
import os
import time
from pathlib import Path

from millpond.client import Client
from millpond.errors import MillpondError, SetupError, invalid
from millpond_services.archive.shelf import Folder, sync_folder
from millpond_services.locks import hold_folder
from millpond_services.store import snapshot
from millpond_services.store.database import DATA_FILE, Database
from millpond_services.store.schema import TABLES
from millpond_services.store.snapshot import Damaged, Header
from millpond_services.store.store import Store
from millpond_services.store.tables import keys


async def back_up(client: Client, path: Path) -> Header:
    """The file appears only once it is whole, on disk and checked."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with os.fdopen(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
            more: dict[str, str] | None = {}
            while more is not None:
                piece = await client.call("e_system", action="backup", **more)
                file.write(base64.b64decode(piece["data"]))
                more = {"cursor": piece["next_cursor"]} if "next_cursor" in piece else None
            file.flush()
            os.fsync(file.fileno())
        header = snapshot.check(Folder(path.parent).read(partial.name))
        partial.replace(path)
        sync_folder(path.parent)
    except OSError as error:
        raise invalid(f"cannot write {path}: {error.strerror}") from None
    except Damaged as error:
        raise MillpondError("unavailable", f"the copy {error}; run the backup again") from None
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()
    return header


def restore(path: Path, data: Path, *, keep_keys: bool) -> tuple[Header, list[str]]:
    """Never replaces what an engine has stored.

    A backup cannot know which keys were revoked after it, so all are unless `keep_keys`. Their ids are returned.
    """
    if not path.is_file():
        raise invalid(f"{path} is not a file; name one that `millpond backup` wrote")
    folder = data / "store"
    used = MillpondError("conflict", f"{data} already holds an engine's state; name an empty folder with --data")
    try:
        with hold_folder(data), hold_folder(folder):
            # Without a store, these are all that is left of an earlier engine.
            if not (folder / DATA_FILE).exists() and any((data / name).exists() for name in ("nats", "snapshots")):
                raise used
            with contextlib.closing(Store(folder)) as store:
                with store.database.read() as txn:
                    if snapshot.header_of(txn).changes:
                        raise used
                with store.scratch() as scratch, contextlib.closing(Database(scratch, TABLES, sync=False)) as fresh:
                    header = asyncio.run(snapshot.load(snapshot.in_thread(Folder(path.parent).read(path.name)), fresh))
                    with fresh.write() as txn:
                        txn.now = time.time_ns() // 1000
                        revoked = [] if keep_keys else keys.end_all(txn)
                    store.database.adopt(fresh)
                return header, revoked
    except Damaged as error:
        raise invalid(f"{path} {error}") from None
    except SetupError as error:
        raise invalid(str(error)) from None
