"""The services that run sources and sinks, which themselves know the engine only through the client."""
