"""One processor for each source type, and what they share."""
