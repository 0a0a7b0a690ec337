"""The files of a configuration folder, read into typed values."""
