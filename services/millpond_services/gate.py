"""The `gate` service: the JetStream API as clients in another account of the broker may use it.

A broker's permissions see subjects and not bodies, and a consumer's body names the subject that it delivers to. Whoever
can make a consumer in the engine's account could have the broker deliver into the log. So clients ask here.
"""

import asyncio
import contextlib
import re

import msgspec
from nats.aio.msg import Msg

from millpond.bus import streams
from millpond.errors import TryAgain
from millpond_services.node import Node
from millpond_services.tasks import Tasks

_CALL = re.compile(r"(STREAM\.(?:INFO|MSG\.GET)|CONSUMER\.(?:INFO|DELETE|CREATE|DURABLE\.CREATE))\.([^.]+)(?:\..+)?")
_FIELD = re.compile(r"[a-z_]+")
_INBOX = re.compile(r"_INBOX(\.[\w-]+)+")
_CALLS_AT_ONCE = 256
_LARGEST_BODY = 64 * 1024


class Denied(Exception):
    pass


def vetted(path: str, body: bytes, readable: list[str]) -> bytes:
    """The body to pass on. Raises `Denied`."""
    if len(body) > _LARGEST_BODY:
        raise Denied("the request is too large")
    if path == "STREAM.NAMES":
        return body
    if not (call := _CALL.fullmatch(path)) or call[2] not in readable:
        raise Denied(f"clients may only read {' and '.join(readable)}")
    if not call[1].endswith("CREATE"):
        return body
    try:
        request = msgspec.json.decode(body, type=dict[str, object])
    except msgspec.DecodeError, UnicodeError, RecursionError:
        raise Denied("the request is not a JSON object") from None
    config = request.get("config")
    # The broker matches field names in any case, so another spelling would get past the next check.
    if not isinstance(config, dict) or not all(map(_FIELD.fullmatch, [*request, *config])):
        raise Denied("the request needs a `config`, and field names in lower case")
    if (target := config.get("deliver_subject")) and not _INBOX.fullmatch(str(target)):
        raise Denied("`deliver_subject` must be under _INBOX")
    return msgspec.json.encode(request)


async def serve(node: Node) -> None:
    broker = node.broker
    buckets = node.config.settings.graph.ports.buckets
    readable = [broker.stream_name(streams.feed(broker.settings)), *(f"KV_{name}" for name in buckets)]
    root = broker.subject("gate.")

    async def answer(message: Msg) -> None:
        path = message.subject.removeprefix(root)
        with contextlib.suppress(TryAgain):  # The client times out, as it would on JetStream itself.
            try:
                reply = await broker.request(f"$JS.API.{path}", vetted(path, message.data, readable), 5)
            except Denied as denied:
                reply = msgspec.json.encode({"error": {"code": 403, "description": str(denied)}})
            await broker.publish(message.reply, reply)

    async with Tasks() as tasks:

        async def receive(message: Msg) -> None:
            if message.reply and len(tasks) < _CALLS_AT_ONCE:
                tasks.start(answer(message))

        await broker.nc.subscribe(f"{root}>", "gates", receive)
        await asyncio.Future()
