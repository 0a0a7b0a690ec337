"""From a request's bytes to its answer's: the one place where access and lanes are checked."""

from collections.abc import Mapping

import msgspec
from msgspec import Struct

from millpond import metrics
from millpond.errors import MillpondError, Problem, Refusal
from millpond.logs import log
from millpond.wire.common import check_request_size, decode
from millpond_services.api.access import resolve
from millpond_services.api.action import Action, Operation
from millpond_services.api.call import Call, Grant
from millpond_services.api.engine import Engine
from millpond_services.store.room import require_room


class _Chosen(Struct):
    action: str | None = None


def choose_action(operation: Operation, body: bytes) -> Action:
    return operation.action(None if operation.actions[0].raw else decode(body, _Chosen).action)


async def answer(engine: Engine, operation: Operation, body: bytes, headers: Mapping[str, str] | None = None) -> bytes:
    """Never raises: a refusal is an answer."""
    try:
        with metrics.OPERATION_SECONDS.labels(operation.name).time():
            grant = await resolve(engine, headers or {})
            data = msgspec.json.encode(await _run(engine, operation, body or b"{}", grant))
        if len(data) <= engine.node.broker.nc.max_payload:
            return data
        problem = Problem(
            "too_large", "the answer is too large to send; ask for fewer `sr_ids` or a smaller `page_size`"
        )
    except MillpondError as error:
        problem = error.problem
    except Exception:
        log.exception("operation_crashed", operation=operation.name)
        problem = Problem("unavailable", "the engine failed on this call; its log has the place")
    metrics.OPERATION_ERRORS.labels(operation.name, problem.code).inc()
    return msgspec.json.encode(Refusal(problem))


async def _run(engine: Engine, operation: Operation, body: bytes, grant: Grant) -> object:
    check_request_size(len(body), operation.max_bytes)
    action = choose_action(operation, body)
    if lacking := action.barred(grant):
        raise MillpondError("forbidden", f"{operation.name} {action.name} needs {lacking}")
    request = body if action.raw else decode(body, action.request)
    call = Call.of(engine, grant, request, needs_lane=action.needs_lane)
    if action.access == "write":
        require_room(engine.store.database.folder)
    if not action.raw:
        await engine.freshness.catch_up()
    return await action.handler(call, request)
