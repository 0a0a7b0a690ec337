"""The operation table. Every door, and the reference page, is generated from it."""

from millpond_services.api import handlers
from millpond_services.api.action import Operation
from millpond_services.discover import declared

OPERATIONS: dict[str, Operation] = {each.name: each for each in declared(handlers, "OPERATION")}
OPERATIONS["e_system"] = Operation(
    "e_system",
    "See how the engine is doing, and look after it.",
    [action for actions in declared(handlers, "SYSTEM_ACTIONS") for action in actions],
)
