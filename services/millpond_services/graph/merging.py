"""An entity as the store keeps it, and the rules that make its state independent of the order of delivery."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Literal

from msgspec import Raw, Struct
from msgspec.structs import replace

from millpond import times
from millpond_services.graph import ids
from millpond_services.graph.facts import FIELD, MESSAGE_TYPE, STORAGE_REF, Facts, as_json, read_triple
from millpond_services.writes import Stamp

Role = Literal["plain", "member", "container"]
"""`plain` is outside the hierarchy."""

NEVER = Stamp(0, 0, 0)
_AMENDMENTS_KEPT = 8
_AMENDMENT_CHARS = 4096


def later(one: Stamp, other: Stamp) -> bool:
    """An entity's stamps come from many streams, told apart by `index`; across streams only their times compare."""
    return one.follows(other) if one.index == other.index else (one.time, one.index) > (other.time, other.index)


class Amendment(Struct, frozen=True, array_like=True, gc=False):
    """A request's change to some of a slot's values."""

    stamp: Stamp
    added: list[str]
    removed: list[str]
    """Objects, as JSON."""

    def applied_to(self, values: list[str]) -> list[str]:
        if removed := set(self.removed):
            values = [value for value in values if as_json(read_triple(value).object) not in removed]
        return sorted({*values, *self.added})


class Slot(Struct, frozen=True, array_like=True, gc=False):
    stamp: Stamp
    """The latest write that set all its values, even one that changed none."""
    values: list[str]
    amendments: tuple[Amendment, ...] = ()
    """The last few since then, to be made again over an earlier event that is still on its way."""

    def replaced(self, stamp: Stamp, values: list[str]) -> Slot:
        if not later(stamp, self.stamp):
            return self
        if not self.amendments:
            return Slot(stamp, values)
        since = tuple(each for each in self.amendments if later(each.stamp, stamp))
        for amendment in since:
            values = amendment.applied_to(values)
        return Slot(stamp, values, since)

    def amended(self, amendment: Amendment) -> Slot:
        """An amendment that is not kept counts as having set all the values."""
        values, amendments = amendment.applied_to(self.values), (*self.amendments, amendment)
        if sum(map(len, amendment.added + amendment.removed)) > _AMENDMENT_CHARS:
            return Slot(amendment.stamp, values)
        stamp = amendments[0].stamp if len(amendments) > _AMENDMENTS_KEPT else self.stamp
        return Slot(stamp, values, amendments[-_AMENDMENTS_KEPT:])

    @property
    def latest(self) -> Stamp:
        return self.amendments[-1].stamp if self.amendments else self.stamp


EMPTY = Slot(NEVER, [])


class Entity(Struct, array_like=True, gc=False):
    """A deleted entity stays as one that is not `live`, so that its versions go on and no late event revives it."""

    slots: dict[str, Slot]
    live: bool = False
    role: Role = "plain"
    version: int = 0
    change: int = 0
    """The number of the change that made this version."""
    updated_at: int = 0
    cleared: Stamp = NEVER
    """Its last deletion."""
    text_lane: str | None = None

    def merged(self, stamp: Stamp, facts: Facts) -> Entity:
        slots = self.slots.copy()
        for name, values in facts.items():
            slots[name] = slots[name].replaced(stamp, values) if name in slots else Slot(stamp, values)
        return replace(self, slots=slots, live=True)

    def stamp_after_all(self, now: int) -> Stamp:
        """For a request, which follows all that was applied before it, whatever the clocks say."""
        latest = max([self.cleared.time, *(slot.latest.time for slot in self.slots.values())])
        return Stamp(max(now * 1000 + 999, latest + 1), 0, 0)

    def values(self, name: str) -> list[str]:
        return self.slots.get(name, EMPTY).values

    def triples(self) -> Iterator[str]:
        """Those that were written to it, by predicate."""
        return (value for name in sorted(self.slots) if name[0] != FIELD for value in self.slots[name].values)


def role_of(entity: str, *, hierarchy: bool) -> Role:
    return "plain" if not hierarchy else "container" if ids.names_container(entity) else "member"


@lru_cache(maxsize=1024)
def _membership(type_prefix: str) -> str:
    containers = ids.containers_of(type_prefix).items()
    return ",".join(f'{{"predicate":"hierarchy.{level}.member","object":"{each}"}}' for level, each in containers)


def state_of(entity: str, row: Entity) -> Raw:
    """A `State` as JSON. Ids need no escaping, and the values are JSON already."""
    triples = list(row.triples())
    if row.role == "member":
        triples.append(_membership(entity[: entity.rindex(".") + 1]))
    elif row.role == "container":
        triples.append(f'{{"predicate":"entity.container.level","object":"{ids.level_of(entity)}"}}')
    (message_type,), (storage_ref,) = row.values(MESSAGE_TYPE) or ["null"], row.values(STORAGE_REF) or ["null"]
    return Raw(
        f'{{"id":"{entity}","triples":[{",".join(triples)}],"version":{row.version},"message_type":{message_type},'
        f'"storage_ref":{storage_ref},"updated_at":"{times.iso(row.updated_at)}"}}'.encode()
    )


def text_of(entity: str, row: Entity) -> str:
    """What a search should find the entity by."""
    lines = [entity]
    for triple in map(read_triple, row.triples()):
        about = f"{triple.subject} " if triple.subject not in (None, entity) else ""
        value = triple.object if isinstance(triple.object, str) else as_json(triple.object)
        lines.append(f"{about}{triple.predicate}: {value}")
    return "\n".join(lines)
