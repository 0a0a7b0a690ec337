"""Serves the operations as a NATS micro service. Every store joins one queue group."""

import asyncio
import contextlib
from importlib.metadata import version

import msgspec
import nats.errors
import nats.micro
from nats.micro.request import Request

from millpond.bus.consumer import GRACE_SECONDS
from millpond.errors import Problem, Refusal
from millpond_services.api.action import Operation
from millpond_services.api.dispatch import answer
from millpond_services.api.engine import Engine
from millpond_services.api.forwarding import WANTS_BEATS, beat
from millpond_services.api.operations import OPERATIONS
from millpond_services.tasks import Tasks

_CALLS_AT_ONCE = 10_000
_BYTES_AT_ONCE = 256 * 1024 * 1024
_BUSY = msgspec.json.encode(Refusal(Problem("overloaded", "too many calls are in progress; send this one again later")))
_UNKNOWN = msgspec.json.encode(
    Refusal(Problem("not_found", f"the subject names no operation; end it with one of {', '.join(OPERATIONS)}"))
)


async def serve_operations(engine: Engine, subscribed: asyncio.Event) -> None:
    broker = engine.node.broker
    held = 0
    beating: set[str] = set()

    async def reply(operation: Operation, request: Request) -> None:
        nonlocal held
        inbox = request._msg.reply  # The library has no public way to it.
        if inbox.endswith(WANTS_BEATS):
            beating.add(inbox)
        try:
            data = await answer(engine, operation, request.data, request.headers)
        finally:
            beating.discard(inbox)
            held -= len(request.data)
        with contextlib.suppress(ValueError):  # A publish that asks for no reply.
            await request.respond(data)

    # The library awaits one handler at a time, so each call gets a task of its own.
    async def receive(request: Request) -> None:
        nonlocal held
        operation = OPERATIONS.get(request.subject.removeprefix(broker.subject("api.")))
        if operation is None or len(tasks) >= _CALLS_AT_ONCE or held > _BYTES_AT_ONCE:
            with contextlib.suppress(ValueError):
                await request.respond(_BUSY if operation else _UNKNOWN)
        else:
            held += len(request.data)
            tasks.start(reply(operation, request))

    async with Tasks() as tasks:
        service = await nats.micro.add_service(
            broker.nc, name=broker.settings.prefix, version=version("millpond"), description="Millpond's operations"
        )
        try:
            for name in OPERATIONS:
                await service.add_endpoint(name=name, subject=broker.subject(f"api.{name}"), handler=receive)
            # It shares the others' queue group, so each call still arrives once, here or at its own endpoint.
            await service.add_endpoint(name="any", subject=broker.subject("api.>"), handler=receive)
            subscribed.set()
            await beat(broker, beating)
        finally:
            subscribed.clear()
            with contextlib.suppress(nats.errors.Error):
                await service.stop()
            await tasks.finish(GRACE_SECONDS)
