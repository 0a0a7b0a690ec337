"""One file for each `OPERATION`, or group of `SYSTEM_ACTIONS`. A file may also declare `REPORTS` for `status`."""
