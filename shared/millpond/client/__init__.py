"""The Python client."""

from millpond.client.asynchronous import Client
from millpond.client.blocking import BlockingClient
from millpond.errors import MillpondError, Refusal, TryAgain

__all__ = ["BlockingClient", "Client", "MillpondError", "Refusal", "TryAgain"]
