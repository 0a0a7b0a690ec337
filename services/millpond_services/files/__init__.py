"""Reads files and folders as captures and records. It knows nothing of the engine, so clients can use it."""
