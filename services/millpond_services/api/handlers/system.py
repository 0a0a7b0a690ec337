"""`e_system`."""

from millpond_services.api.action import Operation
from millpond_services.api.handlers import repair, status

OPERATION = Operation("e_system", "See how the engine is doing, and look after it.", [*status.ACTIONS, *repair.ACTIONS])
