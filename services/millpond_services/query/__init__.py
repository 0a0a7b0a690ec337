"""Reads: filters, ranking and timelines over a store."""
