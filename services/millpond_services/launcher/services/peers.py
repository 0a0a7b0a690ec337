"""The exchange with other engines."""

from millpond_services.launcher.runnable import FRONT, Runnable

# Callers wait for it, and it only passes pages on.
SERVICES = {"peers": Runnable("millpond_services.peers.service", FRONT)}
