"""The leaf values of JSON content."""
