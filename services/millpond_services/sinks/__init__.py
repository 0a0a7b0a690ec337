"""Sinks follow the event feed, and read what they need through the client."""
