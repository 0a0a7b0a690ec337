"""Starts services and plugins, alone or as one supervised engine."""
