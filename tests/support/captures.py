"""What the tests of captures, sources and sinks share."""

import contextlib
import json

from aiohttp import web

from tests.support.engines import Engine, free_port, profile


def light_engine(folder, **options):
    return Engine(folder, profiles=profile("archive"), **options)


def note(uri, text, **fields):
    return {"source_type": "note", "uri": uri, "payload": text, **fields}


def chapters(*words):
    """A note that makes one record for each word."""
    return "\n\n".join(f"# Part {word}\n\n" + f"This part is about {word} and nothing else. " * 60 for word in words)


async def entries(client, lane):
    """The lane's live records, with their content."""
    page = await client.timeline(action="list", lane=lane, page_size=1000, order_by="ingest_time_asc")
    return (await client.read(*(each.sr_id for each in page.srs), lane=lane)).srs if page.srs else []


async def text_of(client, lane):
    return "\n".join(each.content for each in await entries(client, lane))


def poll_once(engine, *, status=0, env=None, **sources):
    """`millpond source --once` with a configuration of its own, so that the engine does not run these sources."""
    conf = engine.folder / "alone"
    conf.mkdir(exist_ok=True)
    (conf / "sources.yaml").write_text(json.dumps({"sources": sources}))
    result = engine.cli("source", "--once", "--json", "--conf", conf, "--data", engine.data, env=env)
    assert result.returncode == status, result.stderr
    return json.loads(result.stdout)


@contextlib.asynccontextmanager
async def web_server(handler):
    """Yields the address of a server that gives every request to `handler`."""
    runner = web.ServerRunner(web.Server(handler))
    await runner.setup()
    port = free_port()
    await web.TCPSite(runner, "127.0.0.1", port).start()
    try:
        yield f"http://127.0.0.1:{port}"
    finally:
        await runner.cleanup()
