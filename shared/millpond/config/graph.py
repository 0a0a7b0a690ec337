"""The `graph` section of `settings.yaml`."""

from itertools import combinations, zip_longest
from typing import Annotated, Literal

from msgspec import Meta

from millpond.config.section import Section
from millpond.errors import invalid
from millpond.wire.common import DEFAULT_LANE, Lane, check_lane

Subject = Annotated[str, Meta(pattern=r"^([^\s.*>$][^\s.*>]*)(\.([^\s.*>]+|\*))*(\.>)?\Z", max_length=255)]


class Interface(Section, frozen=True, kw_only=True):
    type: str
    """The `message_type` of events that name none."""
    version: str | None = None


class InputConfig(Section, frozen=True, kw_only=True):
    kind: Literal["jetstream"] = "jetstream"
    subjects: Annotated[list[Subject], Meta(min_length=1)]
    interface: Interface | None = None
    searchable: bool = False
    lane: Lane | None = None


class InputPort(Section, frozen=True, kw_only=True):
    """`searchable` and `lane` may stand here or under `config`."""

    name: str
    config: InputConfig
    searchable: bool = False
    lane: Lane | None = None

    @property
    def text_lane(self) -> str | None:
        """Where a record of each entity's text is kept, if one is."""
        return self.lane or self.config.lane or DEFAULT_LANE if self.searchable or self.config.searchable else None

    def __post_init__(self) -> None:
        if lane := self.lane or self.config.lane:
            check_lane(lane)
            if self.text_lane is None:
                raise invalid(f"the port `{self.name}` has a `lane` and keeps no records; add `searchable: true`")


class OutputConfig(Section, frozen=True, kw_only=True):
    kind: Literal["kv-write"] = "kv-write"
    bucket: Annotated[str, Meta(pattern=r"^[A-Za-z0-9_-]+\Z", max_length=200)]


class OutputPort(Section, frozen=True, kw_only=True):
    name: str
    config: OutputConfig


class Ports(Section, frozen=True, kw_only=True):
    inputs: list[InputPort]
    outputs: list[OutputPort]

    def __post_init__(self) -> None:
        for one, other in combinations([subject for subject, _ in self.subjects], 2):
            if overlap(one, other):
                raise invalid(f"the port subjects `{one}` and `{other}` overlap; give each event one way in")
        if len(set(self.buckets)) < len(self.buckets):
            raise invalid("two output ports name one `bucket`; keep one")

    @property
    def subjects(self) -> list[tuple[str, InputPort]]:
        return [(subject, port) for port in self.inputs for subject in port.config.subjects]

    @property
    def buckets(self) -> list[str]:
        return [port.config.bucket for port in self.outputs]


class GraphSettings(Section, frozen=True, kw_only=True):
    ports: Ports
    enable_hierarchy: bool
    enable_type_siblings: bool
    ingest_lanes: Annotated[int, Meta(ge=1, le=256)]


def overlap(one: str, other: str) -> bool:
    """Whether some message matches both subjects."""
    for left, right in zip_longest(one.split("."), other.split(".")):
        if left is None or right is None:
            return False
        if ">" in (left, right):
            return True
        if left != right and "*" not in (left, right):
            return False
    return True
