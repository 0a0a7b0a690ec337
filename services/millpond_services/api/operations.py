"""The operation table. Every door, and the reference page, is generated from it."""

from millpond_services.api.handlers import audit, gather, ingest, properties, read, system, timeline

OPERATIONS = {
    operation.name: operation
    for operation in [
        ingest.OPERATION,
        read.OPERATION,
        gather.OPERATION,
        timeline.OPERATION,
        properties.OPERATION,
        audit.OPERATION,
        system.OPERATION,
    ]
}
