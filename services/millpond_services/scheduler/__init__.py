"""The hourly event and the sweep that it starts."""
