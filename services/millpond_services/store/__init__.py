"""The store: applies the log to LMDB."""
