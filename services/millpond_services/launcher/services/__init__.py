"""One file for each group of services. Each declares `SERVICES`, and imports nothing heavy."""
