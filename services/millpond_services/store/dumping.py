"""Gets a running store's snapshot from another process, so that the store's one thread stays with its calls."""

import asyncio
import contextlib
import sys
from asyncio.subprocess import PIPE
from collections.abc import AsyncIterator

import lmdb
import msgspec

from millpond.errors import TryAgain
from millpond_services.store import blocks
from millpond_services.store.database import Txn
from millpond_services.store.snapshot import Header, header_of
from millpond_services.store.store import Store

_PIECE_BYTES = 256 * 1024
_BEGIN_SECONDS = 5


@contextlib.asynccontextmanager
async def dumping(store: Store) -> AsyncIterator[tuple[Header, AsyncIterator[bytes]]]:
    """The header and bytes of a snapshot of the present state, or `TryAgain`. The log is applied meanwhile."""
    async with contextlib.AsyncExitStack() as stack:
        try:
            command = [sys.executable, "-P", "-m", blocks.__name__, str(store.database.folder)]
            writer = await asyncio.create_subprocess_exec(*command, stdin=PIPE, stdout=PIPE, limit=_PIECE_BYTES)
            stack.push_async_callback(_end, writer)
            assert writer.stdin and writer.stdout
            first = await writer.stdout.readexactly(len(blocks.MAGIC))
            # While this transaction is open, LMDB reuses none of the pages that the writer reads.
            async with store.writing, asyncio.timeout(_BEGIN_SECONDS):
                txn = stack.enter_context(store.long_read())
                writer.stdin.write(msgspec.msgpack.encode(header := header_of(txn)))
                writer.stdin.close()
                first += await writer.stdout.readexactly(1)
        except (OSError, EOFError) as error:
            raise TryAgain(f"the process that copies the store did not start ({error!r})") from None
        yield header, _pieces(writer, txn, first)


async def _pieces(writer: asyncio.subprocess.Process, txn: Txn, piece: bytes) -> AsyncIterator[bytes]:
    assert writer.stdout
    while piece:
        try:
            txn.raw.id()
        except lmdb.Error:
            raise TryAgain("an erasure rewrote the store during the copy; start it again") from None
        yield piece
        piece = await writer.stdout.read(_PIECE_BYTES)
    if code := await writer.wait():
        raise TryAgain(f"the process that copies the store ended with {code}")


async def _end(writer: asyncio.subprocess.Process) -> None:
    with contextlib.suppress(ProcessLookupError):
        writer.kill()
    assert writer.stdin and writer.stdout
    writer.stdin.close()
    await writer.stdout.read()
    await writer.wait()
