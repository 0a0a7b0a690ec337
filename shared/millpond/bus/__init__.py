"""Everything that talks to NATS: streams, the consumer loop and `commit`."""
