"""The engine's streams. Only INTAKE, VALIDATED, LOG and PARKED ever hold record text."""

from millpond.bus.broker import Stream
from millpond.config.settings import BrokerSettings
from millpond.limits import MIB

VALIDATED = Stream("VALIDATED", ("validated.*",), max_bytes=64 * MIB)
PIPELINE = Stream("PIPELINE", ("pipeline.>",))
SWEEP = Stream("SWEEP", ("sweep.*",))
SCHEDULE = Stream("SCHEDULE", ("schedule.*",), repeat_seconds=2 * 3600)
LOG = Stream("LOG", ("log",), retention="limits")


def intake(settings: BrokerSettings) -> Stream:
    return Stream("INTAKE", ("ingest", "intake.*"), max_bytes=settings.intake_bytes)


def parked(settings: BrokerSettings) -> Stream:
    return Stream("PARKED", ("parked.*",), retention="limits", max_bytes=settings.parked_bytes)


def feed(settings: BrokerSettings) -> Stream:
    return Stream("EVENTS", ("events.*",), "limits", "old", settings.feed_bytes, settings.feed_days * 86_400)
