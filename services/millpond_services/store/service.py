"""The `store` service: follows the log, relays the outbox, and answers operations and other services' questions."""

import asyncio
import contextlib
from functools import partial
from types import NoneType
from typing import Any, Union

import msgspec
from nats.aio.msg import Msg

from millpond.bus.commit import Result
from millpond.errors import MillpondError, SetupError
from millpond.logs import log
from millpond.retry import persist
from millpond_services.api.engine import Engine
from millpond_services.api.intake import Intake
from millpond_services.api.nats_door import serve_operations
from millpond_services.locks import hold_folder
from millpond_services.node import Node
from millpond_services.scheduler.events import request_sweep
from millpond_services.store.follower import Follower
from millpond_services.store.freshness import Freshness
from millpond_services.store.relay import relay
from millpond_services.store.schema import QUESTIONS
from millpond_services.store.store import Store
from millpond_services.store.tables.position import ANNOUNCED_BREAK, BREAK, LogIncomplete, Rebase, position
from millpond_services.tasks import Tasks

_read_question = msgspec.msgpack.Decoder(Union[*QUESTIONS]).decode


async def serve(node: Node) -> None:
    folder = node.data / "store"
    with hold_folder(folder), contextlib.closing(Store(folder)) as store:
        try:
            await _run(node, store)
        except* LogIncomplete as errors:
            raise SetupError(f"{errors.exceptions[0]}; restore {folder} from a backup") from None


async def _run(node: Node, store: Store) -> None:
    freshness = Freshness(node.broker, store, may_be_alone=node.own_broker)
    await freshness.greet()
    follower = Follower(node.broker, store)
    engine = Engine(node, store, freshness, Intake(node.broker))
    await engine.intake.listen()
    async with asyncio.TaskGroup() as group:
        group.create_task(follower.run())
        await follower.caught_up.wait()
        group.create_task(relay(node.broker, store))
        group.create_task(_announce_breaks(node, store))
        group.create_task(_answer_questions(engine))
        group.create_task(serve_operations(engine))
        log.info("store_ready", entry=store.position.seq)


async def _announce_breaks(node: Node, store: Store) -> None:
    """The broker's queues went with the log's entries, so a sweep has to pick up the work that was in them."""
    while True:
        await store.until(lambda txn: position(txn, BREAK).time > position(txn, ANNOUNCED_BREAK).time)
        with store.database.read() as txn:
            command = Rebase(position(txn, BREAK))
        await persist(lambda: request_sweep(node.broker, "queues_lost"), "sweep_request_waiting")
        await persist(partial(node.stores.commit_one, command, NoneType), "rebase_waiting")
        await store.until(lambda txn, lost=command.lost: position(txn, ANNOUNCED_BREAK).time >= lost.time)  # type: ignore[misc]


async def _answer_questions(engine: Engine) -> None:
    broker = engine.node.broker

    async def answer(message: Msg) -> None:
        question = _read_question(message.data)
        result: Result[Any]
        try:
            await engine.freshness.catch_up()
            with engine.read() as txn:
                result = Result(QUESTIONS[type(question)](txn, question))
        except MillpondError as error:
            result = Result(None, error.problem)
        await broker.publish(message.reply, msgspec.msgpack.encode(result))

    async with Tasks() as tasks:

        async def receive(message: Msg) -> None:
            tasks.start(answer(message))

        subscription = await broker.nc.subscribe(broker.subject("store.ask"), "stores", receive)
        try:
            await asyncio.Future()
        finally:
            await subscription.unsubscribe()
