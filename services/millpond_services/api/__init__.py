"""The operation table and the doors that serve it."""
