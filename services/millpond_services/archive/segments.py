"""The archive's files. A segment is one Zstandard frame: a header line, then a line for each change of its range.

A name always stands for the same changes, and a segment is removed only when another covers it. So any number of
writers may work at once: the worst they do is overlap.
"""

import re
from collections.abc import Iterable
from compression import zstd
from dataclasses import dataclass
from hashlib import sha256
from itertools import pairwise
from pathlib import Path

import msgspec
from msgspec import Struct

from millpond.config.settings import Settings
from millpond.errors import SetupError
from millpond_services.archive.lines import fingerprint, read_line
from millpond_services.archive.shelf import open_shelf

ARCHIVE_FORMAT = 1
_NAME = re.compile(r"(\d{16})-(\d{16})\.jsonl\.zst")


class Range(Struct, frozen=True, order=True):
    """Change numbers, both included."""

    first: int
    last: int

    @property
    def name(self) -> str:
        return f"{self.first:016d}-{self.last:016d}.jsonl.zst"


class Header(Struct, frozen=True):
    format: int
    first: int = 0
    last: int = 0
    follows: str = ""
    """The fingerprint of the change before `first`, which ties the segment to one history."""
    sha256: str = ""
    """Of the lines after this one."""


@dataclass(frozen=True)
class Segment:
    first: int
    follows: str
    lines: list[bytes]
    """Each with its line end."""

    @property
    def range(self) -> Range:
        return Range(self.first, self.first + len(self.lines) - 1)

    def after(self, seq: int) -> list[bytes]:
        return self.lines[seq + 1 - self.first :]

    def fingerprint_at(self, seq: int) -> str:
        """Of one of its changes, or of the one before them."""
        return self.follows if seq < self.first else fingerprint(read_line(self.lines[seq - self.first]).event)


class DamagedSegment(Exception):
    """Its text names the file."""


@dataclass(frozen=True)
class Listing:
    sizes: dict[Range, int]
    chain: list[Range]
    """In order, the segments that no other covers."""

    @classmethod
    def of(cls, sizes: dict[Range, int]) -> Listing:
        chain: list[Range] = []
        for each in sorted(sizes, key=lambda each: (each.first, -each.last)):
            if not chain or each.last > chain[-1].last:
                chain.append(each)
        return cls(sizes, chain)

    @property
    def last(self) -> int:
        return self.chain[-1].last if self.chain else 0

    @property
    def covered(self) -> set[Range]:
        return self.sizes.keys() - self.chain

    @property
    def gaps(self) -> list[Range]:
        neighbours = pairwise([Range(0, 0), *self.chain])
        return [Range(left.last + 1, right.first - 1) for left, right in neighbours if right.first > left.last + 1]


class Segments:
    """Every method blocks, and raises `TryAgain` while the archive cannot be reached."""

    def __init__(self, location: str | Path) -> None:
        self.shelf = open_shelf(location, "segments")

    @classmethod
    def of(cls, settings: Settings, data: Path) -> Segments:
        return cls(settings.archive or data / "archive")

    def listing(self) -> Listing:
        named = ((_NAME.fullmatch(name), size) for name, size in self.shelf.sizes().items())
        return Listing.of({Range(int(found[1]), int(found[2])): size for found, size in named if found})

    def missing(self, gap: Range) -> str:
        return f"the segments for changes {gap.first} to {gap.last} are missing from {self.shelf} ({gap.name})"

    def read(self, which: Range) -> Segment:
        def damaged(how: str) -> DamagedSegment:
            return DamagedSegment(f"the archive segment {self.shelf}/{which.name} is damaged: {how}")

        unpacker = zstd.ZstdDecompressor()
        try:
            head, _, text = unpacker.decompress(b"".join(self.shelf.read(which.name))).partition(b"\n")
            if not unpacker.eof:
                raise damaged("it is cut short")
            header = msgspec.json.decode(head, type=Header)
        except zstd.ZstdError, msgspec.DecodeError, UnicodeError:
            raise damaged("it cannot be unpacked") from None
        if header.format != ARCHIVE_FORMAT:
            raise SetupError(
                f"{self.shelf}/{which.name} has archive format {header.format} and this release reads "
                f"{ARCHIVE_FORMAT}; upgrade it"
            )
        if sha256(text).hexdigest() != header.sha256:
            raise damaged("it fails its checksum")
        segment = Segment(header.first, header.follows, text.splitlines(keepends=True))
        if segment.range != which:
            raise damaged("it holds other changes than its name says")
        return segment

    def write(self, segment: Segment) -> None:
        which, text = segment.range, b"".join(segment.lines)
        header = Header(ARCHIVE_FORMAT, which.first, which.last, segment.follows, sha256(text).hexdigest())
        packed = zstd.compress(
            msgspec.json.encode(header) + b"\n" + text, options={zstd.CompressionParameter.checksum_flag: 1}
        )
        self.shelf.write(which.name, [packed])

    def remove(self, ranges: Iterable[Range]) -> None:
        self.shelf.remove([each.name for each in ranges])

    def newest_fingerprint(self, listing: Listing, up_to: int) -> tuple[int, str]:
        """Of the last change that can be read, no later than `up_to`. Two histories that share it share all before."""
        for each in reversed([each for each in listing.chain if each.first <= up_to]):
            try:
                return min(up_to, each.last), self.read(each).fingerprint_at(min(up_to, each.last))
            except DamagedSegment:
                continue
        return 0, ""

    def other_history(self, seq: int) -> str:
        return (
            f"the archive in {self.shelf} belongs to another history: its change {seq} is not this store's. Set "
            "`archive` to an empty place to keep this store, or start with an empty data folder to restore that archive"
        )

    def stranger(self, which: Range) -> str:
        return f"the archive segment {self.shelf}/{which.name} belongs to another history than the changes before it"
