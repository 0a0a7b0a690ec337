"""Serves the operations as a NATS micro service. Every store joins one queue group."""

import contextlib
from importlib.metadata import version

import msgspec
import nats.errors
import nats.micro
from nats.micro.request import Handler, Request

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


async def serve_operations(engine: Engine) -> None:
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

    def endpoint(operation: Operation) -> Handler:
        # The library awaits one handler at a time, so each call gets a task of its own.
        async def receive(request: Request) -> None:
            nonlocal held
            if len(tasks) >= _CALLS_AT_ONCE or held > _BYTES_AT_ONCE:
                await request.respond(_BUSY)
            else:
                held += len(request.data)
                tasks.start(reply(operation, request))

        return receive

    async with Tasks() as tasks:
        service = await nats.micro.add_service(
            broker.nc, name=broker.settings.prefix, version=version("millpond"), description="Millpond's operations"
        )
        try:
            for name, operation in OPERATIONS.items():
                await service.add_endpoint(
                    name=name, subject=broker.subject(f"api.{name}"), handler=endpoint(operation)
                )
            await beat(broker, beating)
        finally:
            with contextlib.suppress(nats.errors.Error):
                await service.stop()
            await tasks.finish(GRACE_SECONDS)
