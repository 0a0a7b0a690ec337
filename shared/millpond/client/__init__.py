"""The Python client."""

from millpond.client.asynchronous import Client

__all__ = ["Client"]
