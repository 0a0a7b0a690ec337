"""The `store` service: follows the log, relays the outbox, and answers operations and other services' questions."""

import asyncio
import contextlib
from functools import partial
from typing import Any, Union

import msgspec
from nats.aio.msg import Msg

from millpond.bus.commit import MAY_LAG, Result
from millpond.errors import MillpondError
from millpond.logs import log
from millpond.retry import persist
from millpond_services.api.engine import Engine
from millpond_services.api.intake import Intake
from millpond_services.api.nats_door import serve_operations
from millpond_services.locks import hold_folder
from millpond_services.node import Node
from millpond_services.store.duty import Duty
from millpond_services.store.erasing import Eraser, clean_through
from millpond_services.store.follower import Follower
from millpond_services.store.freshness import Freshness
from millpond_services.store.opening import keep_open, open_at_start
from millpond_services.store.recovery import recover
from millpond_services.store.relay import relay
from millpond_services.store.roll import Roll, Standing
from millpond_services.store.room import FULL
from millpond_services.store.schema import QUESTIONS
from millpond_services.store.snapshots import Snapshots
from millpond_services.store.store import Store
from millpond_services.store.tables.position import close
from millpond_services.store.transfer import Transfers
from millpond_services.store.trimming import Trimmer
from millpond_services.tasks import Tasks

_read_question = msgspec.msgpack.Decoder(Union[*QUESTIONS]).decode


async def serve(node: Node) -> None:
    folder = node.data / "store"
    with hold_folder(folder), contextlib.closing(Store(folder)) as store:
        await _run(node, store)


async def _run(node: Node, store: Store) -> None:
    broker = node.broker
    node.checks["store"] = lambda: "catching up"
    snapshots = Snapshots(node, store)
    if not store.position.seq:
        await persist(snapshots.install_newer, "snapshots_waiting")
    if not store.position.seq:
        await store.change(close)
    freshness = Freshness(broker, store, may_be_alone=node.own_broker)
    await freshness.greet()
    store.roll = roll = Roll(broker, partial(_standing, store))
    await roll.join()
    transfers = Transfers(broker, store, freshness)
    follower = Follower(broker, store, partial(recover, node, store, snapshots, transfers))
    trimmer = Trimmer(broker, store, snapshots, roll)
    engine = Engine(node, store, freshness, Intake(broker))
    await engine.intake.listen()

    def excuse() -> str | None:
        # With no other store to take a call, a late answer or a reason is better than none.
        if transfers.stranded or (follower.behind and freshness.has_company):
            return "catching up"
        return FULL if store.disk_full and freshness.has_company else None

    async with asyncio.TaskGroup() as group:
        group.create_task(follower.run())
        await follower.caught_up.wait()
        group.create_task(transfers.serve())
        group.create_task(trimmer.run())
        await open_at_start(engine, trimmer)
        group.create_task(keep_open(engine, trimmer))
        group.create_task(relay(broker, store))
        group.create_task(Eraser(engine, snapshots, trimmer, roll).run())
        subscribed = asyncio.Event()
        duty = Duty([partial(_answer_questions, engine), partial(serve_operations, engine, subscribed)], excuse)
        group.create_task(duty.run())
        node.doors.append(duty.leave)
        node.checks["store"] = lambda: excuse() or (None if subscribed.is_set() else "catching up")
        log.info("store_ready", entry=store.position.seq)


def _standing(store: Store) -> Standing:
    with store.database.read() as txn:
        return Standing("store", store.position.seq, clean_through(txn))


async def _answer_questions(engine: Engine) -> None:
    broker = engine.node.broker

    async def answer(message: Msg) -> None:
        question = _read_question(message.data)
        result: Result[Any]
        try:
            if message.headers != MAY_LAG:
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
            await tasks.finish(1)
