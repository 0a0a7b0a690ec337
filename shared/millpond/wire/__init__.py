"""The JSON bodies of the public operations."""
