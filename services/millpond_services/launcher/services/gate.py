"""The service that only a broker with a separate account for clients needs."""

from millpond_services.launcher.runnable import BACK, Runnable

SERVICES = {"gate": Runnable("millpond_services.gate", BACK, lambda _config: False)}
