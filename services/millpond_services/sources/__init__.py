"""Sources fetch from elsewhere and hand over through the client. They know nothing else of the engine."""
