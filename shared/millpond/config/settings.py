"""`settings.yaml`."""

from typing import Annotated

from msgspec import Meta

from millpond.config.graph import GraphSettings, overlap
from millpond.config.section import Section
from millpond.errors import invalid
from millpond.times import read_zone

Positive = Annotated[int, Meta(gt=0)]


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
    graph: GraphSettings

    def __post_init__(self) -> None:
        read_zone(self.timezone)
        for subject, port in self.graph.ports.subjects:
            if any(overlap(subject, own) for own in (f"{self.broker.prefix}.>", "_INBOX.>")):
                raise invalid(
                    f"the port `{port.name}` reads `{subject}`, which the engine uses; choose another subject"
                )
