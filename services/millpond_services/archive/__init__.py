"""The archive: every change, in compressed segments."""
