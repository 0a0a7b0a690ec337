# Laid over the shipped conf/sources.yaml. Their passwords go in the Secret millpond-connectors.
sources: {}
sinks: {}
