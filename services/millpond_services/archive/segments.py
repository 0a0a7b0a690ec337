"""The archive's files. A segment is one checksummed Zstandard frame: a header line, then a line for each change."""

from pathlib import Path

import msgspec
import obstore
import zstandard
from msgspec import Struct
from obstore.exceptions import AlreadyExistsError, BaseError
from obstore.store import LocalStore, from_url

from millpond.errors import TryAgain

ARCHIVE_FORMAT = 1


class Header(Struct, frozen=True):
    format: int
    first: int
    last: int


class Segments:
    def __init__(self, location: str) -> None:
        self._objects = from_url(location) if "://" in location else LocalStore(Path(location), mkdir=True)

    async def last_change(self) -> int:
        try:
            names = [each["path"] for each in await obstore.list(self._objects, "segments").collect_async()]
            if not names:
                return 0
            packed = await (await obstore.get_async(self._objects, max(names))).bytes_async()
        except (BaseError, OSError) as error:
            raise TryAgain(f"cannot read the archive ({type(error).__name__})") from None
        return msgspec.json.decode(zstandard.decompress(packed.to_bytes()).partition(b"\n")[0], type=Header).last

    async def add(self, first: int, last: int, lines: bytes) -> bool:
        """False if another writer made the segment that starts at `first`."""
        header = msgspec.json.encode(Header(ARCHIVE_FORMAT, first, last))
        packed = zstandard.ZstdCompressor(write_checksum=True).compress(header + b"\n" + lines)
        try:
            await obstore.put_async(self._objects, f"segments/{first:016d}.jsonl.zst", packed, mode="create")
        except AlreadyExistsError:
            return False
        except (BaseError, OSError) as error:
            raise TryAgain(f"cannot write the archive ({type(error).__name__})") from None
        return True
