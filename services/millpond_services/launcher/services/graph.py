"""The service that reads entity events."""

from millpond_services.launcher.runnable import BACK, Runnable

SERVICES = {"graph-ingest": Runnable("millpond_services.graph.service", BACK)}
