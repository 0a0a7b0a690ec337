"""Wire types, configuration, the broker plumbing and the client that every part of Millpond shares."""
