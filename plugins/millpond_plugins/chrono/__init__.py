"""Dates and times, through chrono-node."""
