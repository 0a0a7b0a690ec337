"""The changes to records that enter through intake, and the stamps that order them."""

from hashlib import blake2b

from msgspec import Struct


class Stamp(Struct, frozen=True, array_like=True, gc=False):
    """A write's place in the intake stream. It is the same on every delivery."""

    time: int
    """Nanoseconds, by the broker's clock."""
    seq: int
    index: int

    def follows(self, other: Stamp) -> bool:
        """A write is late only if it is behind in both sequence and time.

        A stream that was lost or rolled back reuses sequences but not times; a clock that is set back, the reverse.
        """
        return self.time > other.time or (self.seq, self.index) > (other.seq, other.index)

    @property
    def micros(self) -> int:
        return self.time // 1000


class _Write(Struct, frozen=True, tag=True, array_like=True, gc=False):
    """The class name and the order of the fields are part of the log's format."""


class Put(_Write, frozen=True):
    """Makes a record, or the next version of the one with this key."""

    lane: str
    content: str
    properties: list[str] = []
    key: str | None = None
    occurred_at: str | None = None
    thread: str | None = None
    source_type: str = "conversational"
    supersedes: list[str] = []
    uri: str | None = None
    source_id: str | None = None
    fence: tuple[str, int] | None = None
    """Given one, the write is refused if what it was made from has changed; see `store/tables/fences.py`."""
    unless_erased: bool = False
    """The write is dropped if this key and content were erased; see `store/tables/erased_rows.py`."""


class Edit(_Write, frozen=True):
    """Changes part of a record."""

    lane: str
    sr_id: str
    content: str | None = None
    replace: list[str] = []
    """Properties that take the place of all others with their labels."""
    add: list[str] = []
    remove: list[str] = []
    expected_version: int | None = None
    note: str | None = None
    remove_labels: list[str] = []
    fence: tuple[str, int] | None = None


class SetDeleted(_Write, frozen=True):
    """Hides or shows the records with these ids or, given a lane instead, all of that lane's."""

    deleted: bool
    sr_ids: list[str] = []
    lane: str | None = None
    fence: tuple[str, int] | None = None
    """Given one, the write is refused if what it was made from has changed; see `store/tables/fences.py`."""


class Erase(_Write, frozen=True):
    """Removes for good the records with these ids or, given a lane instead, all of that lane's."""

    sr_ids: list[str] = []
    lane: str | None = None
    entities: bool = False
    """Whether a record that a `searchable` port keeps takes its entity with it."""


class Import(_Write, frozen=True):
    """Merges a change that another engine made at the time `at`."""

    lane: str
    sr_id: str
    event_type: str
    at: int
    via: str = ""
    """Names the link that it came over."""
    put: Put | None = None
    """The version, if the change made one; the next three fields belong to it."""
    ingested_at: int = 0
    version: int = 0
    note: str | None = None
    successor: str | None = None


Write = Put | Edit | SetDeleted | Erase | Import


def digest(*parts: str, size: int = 16) -> bytes:
    """Of several texts, such that no two lists of them run together."""
    return blake2b("".join(f"{len(part)}:{part}" for part in parts).encode(), digest_size=size).digest()


def keyed_id(lane: str, key: str) -> str:
    """A keyed record has the same id on every engine, so engines that each made it agree that it is one record."""
    return "sr_" + digest(lane, key).hex()


def stamped_id(stamp: Stamp) -> str:
    """Ids that grow with time keep the store's writes together on disk."""
    return f"sr_{stamp.time:016x}{stamp.seq % 2**40:010x}{stamp.index:06x}"


def id_of(put: Put, stamp: Stamp) -> str:
    return stamped_id(stamp) if put.key is None else keyed_id(put.lane, put.key)


def time_of_id(sr_id: str) -> int:
    """When the record with this stamped id was ingested."""
    return int(sr_id[3:19], 16) // 1000


def content_of(write: Write) -> str:
    """The text that a write brings, if any."""
    if isinstance(write, Import):
        return write.put.content if write.put else ""
    return (write.content or "") if isinstance(write, Put | Edit) else ""
