"""`settings.yaml`."""

from typing import Annotated

from msgspec import Meta, Struct

from millpond.times import read_zone

Positive = Annotated[int, Meta(gt=0)]


class Section(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A part of a configuration file. An unknown field is refused."""


class BrokerSettings(Section, frozen=True, kw_only=True):
    prefix: Annotated[str, Meta(pattern=r"^[a-z][a-z0-9_-]*$")]
    replicas: Annotated[int, Meta(ge=1, le=5)]
    intake_bytes: Positive
    parked_bytes: Positive
    log_bytes: Positive
    feed_bytes: Positive
    feed_days: Annotated[float, Meta(gt=0)]


class Settings(Section, frozen=True, kw_only=True):
    timezone: str
    require_lane: bool
    archive: str | None
    snapshots: str | None
    broker: BrokerSettings

    def __post_init__(self) -> None:
        read_zone(self.timezone)
