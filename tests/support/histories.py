"""What clients saw while faults struck, what the cluster held afterwards, and the checker of the one by the other."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import pairwise


@dataclass
class Write:
    """Its content is unique. `acknowledged` stays None if the client gave up, and then it may or may not be stored."""

    content: str
    started: float
    key: str | None = None
    acknowledged: float | None = None
    sr_id: str | None = None
    version: int | None = None


@dataclass
class Read:
    """`version` and `content` are None if the record was not found."""

    sr_id: str
    started: float
    version: int | None
    content: str | None


@dataclass
class History:
    writes: list[Write] = field(default_factory=list)
    reads: list[Read] = field(default_factory=list)
    facts: list[tuple[str, str]] = field(default_factory=list)
    """The entity and the predicate of each acknowledged publish to a port."""
    sightings: list[tuple[str, int, int]] = field(default_factory=list)
    """An entity, a message's sequence in the bucket, and the version in it."""


@dataclass
class Remains:
    versions: list[tuple[str, int, str]]
    """The id, version and content of every version of every record."""
    changes: list[dict]
    feed: list[tuple[int, dict]]
    """Each message's sequence, and its event."""
    archived: list[int]
    """The number of each change in the archive."""
    entities: dict[str, dict]
    bucket: dict[str, dict]
    stores: dict[str, dict[str, str]]
    """For each store, a digest of each table."""


def violations(history, remains):
    """By kind, what went wrong. Empty if nothing did."""
    found = defaultdict(list)
    for check in (_writes, _reads, _stores, _feed, _entities):
        for kind, detail in check(history, remains):
            found[kind].append(detail)
    return dict(found)


def _writes(history, remains):
    places = defaultdict(list)
    for sr_id, version, content in remains.versions:
        places[content].append((sr_id, version))
    for write in history.writes:
        held = places.pop(write.content, [])
        if len(held) > 1:
            yield "doubled", (write, held)
        # A publish is acknowledged without an id.
        if write.acknowledged and not ((write.sr_id, write.version) in held if write.sr_id else held):
            yield "lost", (write, held)
    for content in places:
        yield "invented", content
    by_key = defaultdict(list)
    for write in history.writes:
        if write.key and write.acknowledged:
            by_key[write.key].append(write)
    for writes in by_key.values():
        for earlier, later in pairwise(writes):
            if earlier.acknowledged < later.started and later.version <= earlier.version:
                yield "reordered", (earlier, later)


def _reads(history, remains):
    contents = {(sr_id, version): content for sr_id, version, content in remains.versions}
    acknowledged = defaultdict(list)
    for write in history.writes:
        if write.sr_id:
            acknowledged[write.sr_id].append(write)
    for read in history.reads:
        due = max(
            (write.version for write in acknowledged[read.sr_id] if write.acknowledged < read.started), default=-1
        )
        if (-1 if read.version is None else read.version) < due:
            yield "stale", (read, due)
        if read.version is not None and contents.get((read.sr_id, read.version)) != read.content:
            yield "misread", read


def _stores(_history, remains):
    for (one, tables), (other, others) in pairwise(remains.stores.items()):
        if differing := [name for name in tables | others if tables.get(name) != others.get(name)]:
            yield "diverged", (one, other, differing)


def _feed(_history, remains):
    numbers = list(range(1, len(remains.changes) + 1))
    if remains.feed != list(zip(numbers, remains.changes, strict=True)):
        wrong = [
            pair for pair in zip(remains.feed, remains.changes, strict=False) if pair[0] != (pair[1]["seq"], pair[1])
        ]
        yield "feed", (len(remains.feed), len(remains.changes), wrong[:1])
    announced = Counter(
        (event["sr_id"], event["version"])
        for _, event in remains.feed
        if event["event_type"] in ("sr_ingested", "sr_updated")
    )
    if announced != (stored := Counter((sr_id, version) for sr_id, version, _ in remains.versions)):
        yield "feed", {"unannounced": stored - announced, "extra": announced - stored}
    if remains.archived != numbers:
        yield "archive", (len(remains.archived), len(numbers))


def _entities(history, remains):
    predicates = {
        entity: {each["predicate"] for each in state["triples"]} for entity, state in remains.entities.items()
    }
    for entity, predicate in history.facts:
        if predicate not in predicates.get(entity, ()):
            yield "lost", (entity, predicate)
    for entity in remains.entities | remains.bucket:
        if remains.entities.get(entity) != remains.bucket.get(entity):
            yield "bucket", entity
    for earlier, later in pairwise(sorted(set(history.sightings))):
        if earlier[0] == later[0] and later[2] < earlier[2]:
            yield "bucket", (earlier, later)
