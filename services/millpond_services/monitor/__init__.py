"""Probes, metrics and traces."""
