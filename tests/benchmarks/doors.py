"""Each way into the engine as one function: `await door(operation, fields)` answers JSON, and raises on a refusal."""

import asyncio
import contextlib
import itertools

import aiohttp
from msgspec.json import decode, encode

from millpond.wire.common import raise_refusal
from tests.support.engines import MILLPOND

SECONDS = 120
MCP_VERSION = "2025-06-18"
_EVERYTHING = ("allow-delete", "allow-admin")
_PIPES = {"stdin": asyncio.subprocess.PIPE, "stdout": asyncio.subprocess.PIPE, "limit": 2**26}


def _command(engine, *arguments):
    return asyncio.create_subprocess_exec(
        MILLPOND, *arguments, env=engine.env | {"MILLPOND_NATS_URL": engine.nats_url}, **_PIPES
    )


def _session(engine, **headers):
    headers |= {"Authorization": f"Bearer {engine.token}", "Content-Type": "application/json"}
    return aiohttp.ClientSession(engine.url, headers=headers)


@contextlib.asynccontextmanager
async def over_nats(engine):
    async def call(operation, fields):
        reply = await connection.request(f"millpond.api.{operation}", encode(fields), SECONDS)
        return decode(raise_refusal(reply.data))

    async with engine.nats() as connection:
        yield call


@contextlib.asynccontextmanager
async def over_http(engine):
    async def call(operation, fields):
        async with session.post(f"/api/v2/{operation.removeprefix('e_')}", data=encode(fields)) as response:
            return decode(raise_refusal(await response.read()))

    async with _session(engine) as session:
        yield call


@contextlib.asynccontextmanager
async def by_client(engine):
    async with engine.client() as client:
        yield lambda operation, fields: client.call(operation, **fields)


@contextlib.asynccontextmanager
async def by_command(engine):
    """A new process for each call."""

    async def call(operation, fields):
        action = [] if "action" not in fields else [fields["action"].replace("_", "-")]
        process = await _command(engine, "call", operation.removeprefix("e_"), *action, "--body", "-", "--json")
        printed, _ = await process.communicate(encode(fields))
        return decode(raise_refusal(printed))

    yield call


async def _mcp(exchange):
    """`exchange` sends one JSON-RPC message and, if that has an id, returns the answer."""
    numbers = itertools.count(1)

    async def request(method, **params):
        return (await exchange({"jsonrpc": "2.0", "id": next(numbers), "method": method, "params": params}))["result"]

    async def call(operation, fields):
        result = await request("tools/call", name=operation, arguments=fields)
        assert not result.get("isError"), result
        return result["structuredContent"]

    await request("initialize", protocolVersion=MCP_VERSION, capabilities={}, clientInfo={"name": "b", "version": "1"})
    await exchange({"jsonrpc": "2.0", "method": "notifications/initialized"})
    return call


@contextlib.asynccontextmanager
async def mcp_over_http(engine):
    async def exchange(message):
        async with session.post("/mcp", params=dict.fromkeys(_EVERYTHING, "true"), data=encode(message)) as response:
            return await response.json(loads=decode, content_type=None)

    headers = {"Accept": "application/json, text/event-stream", "MCP-Protocol-Version": MCP_VERSION}
    async with _session(engine, **headers) as session:
        yield await _mcp(exchange)


@contextlib.asynccontextmanager
async def mcp_over_stdio(engine):
    """One call at a time."""

    async def exchange(message):
        process.stdin.write(encode(message) + b"\n")
        return decode(await process.stdout.readline()) if "id" in message else None

    process = await _command(engine, "mcp", *(f"--{switch}" for switch in _EVERYTHING))
    try:
        yield await _mcp(exchange)
    finally:
        await process.communicate(b"")


DOORS = {
    "NATS": over_nats,
    "HTTP": over_http,
    "Client": by_client,
    "MCP, HTTP": mcp_over_http,
    "MCP, stdio": mcp_over_stdio,
    "CLI": by_command,
}


@contextlib.asynccontextmanager
async def opened(engine, names=tuple(DOORS)):
    async with contextlib.AsyncExitStack() as stack:
        yield {name: await stack.enter_async_context(DOORS[name](engine)) for name in names}
