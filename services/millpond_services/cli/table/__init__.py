"""The commands that are made from the operation table."""
