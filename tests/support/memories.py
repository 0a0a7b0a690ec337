"""A small store's worth of every kind of change, and ways to compare two engines and to search their files."""

import base64
import json
import shutil
from compression import zstd

from millpond_services.archive.segments import Segments
from millpond_services.store.blocks import MAGIC
from millpond_services.store.tables.receipts import ZSTD_MAGIC
from tests.support.engines import Engine, eventually, profile


def small_engine(folder, **settings):
    return Engine(folder, profiles=profile("archive"), settings=settings, env={"CRON_ENABLED": "false"})


async def system(client, action, **fields):
    return await client.call("e_system", action=action, **fields)


async def settled(client):
    """Every record has been through the pipeline, the archive included."""

    async def status():
        found = await system(client, "status")
        return not found["pending"] and found

    return await eventually(status)


async def events(client, **fields):
    pages = client.pages("e_audit", action="list", page_size=1000, **fields)
    return [each async for page in pages for each in page["events"]]


def segments(engine):
    return sorted((engine.data / "archive" / "segments").glob("*.zst"))


async def archived(engine, client):
    await settled(client)
    assert Segments(engine.data / "archive").listing().last == (await events(client))[-1]["seq"]


async def live_a_little(client, lane="home"):
    """Versions, a delete, an undelete and a supersession."""
    first = await client.ingest("The boiler is due in May", lane=lane, key="boiler", properties=["room:cellar"])
    await client.ingest("The boiler is due in June", lane=lane, key="boiler", occurred_at="2026-03-01T10:00:00+02:00")
    await client.call("e_update", sr_id=first.sr_id, properties=["room:attic"], note="moved")
    old = await client.ingest("We live on Mill Lane", lane=lane, thread="moves")
    await client.ingest("We live on Pond Road\r\n北京 \u2028", lane=lane, thread="moves", supersedes=[old.sr_id])
    gone, back = await client.ingest_batch([{"content": "A wrong note"}, {"content": "A right note"}], lane=lane)
    await system(client, "delete", sr_ids=[gone.sr_id, back.sr_id])
    await system(client, "undelete", sr_ids=[back.sr_id])


async def answers(client, lane="home"):
    """What users can read, for comparison with another engine's."""
    trail = await events(client)
    sr_ids = list(dict.fromkeys(event["sr_id"] for event in trail if "sr_id" in event))[:1000]
    read = await client.call("e_read", sr_ids=sr_ids)
    return {
        "events": trail,
        "read": read,
        "history": [await client.call("e_audit", action="history", sr_id=each["sr_id"]) for each in read["srs"][:8]],
        "find": await client.call("e_gather", action="find", query="boiler note road", lane=lane),
        "match": await client.call("e_gather", action="intersect", match=["room:attic"], lane=lane),
        "timeline": await client.call("e_timeline", action="list", lane=lane),
        "lanes": await system(client, "lanes"),
    }


def lose(engine, *names):
    for name in names:
        shutil.rmtree(engine.data / name)


def lose_all_but_the_archive(engine):
    lose(engine, *(path.name for path in engine.data.iterdir() if path.is_dir() and path.name != "archive"))


def _unpacked(data):
    if data.startswith(MAGIC):
        text, at = b"", len(MAGIC)
        while at < len(data):
            end = at + 4 + int.from_bytes(data[at : at + 4])
            text, at = text + _unpacked(data[at + 4 : end]), end
        return text
    return zstd.ZstdDecompressor().decompress(data) if data.startswith(ZSTD_MAGIC) else data


def files_holding(folder, *needles):
    """Looks inside compressed segments and snapshots too, and for base64 at any alignment."""
    found, forms = [], [needle.encode() for needle in needles]
    # A short needle's base64 would turn up by chance.
    forms += [base64.b64encode(b" " * n + each)[4:-4] for each in forms if len(each) >= 12 for n in range(3)]
    for path in folder.rglob("*"):
        try:
            data = _unpacked(path.read_bytes()) if path.is_file() else b""
        except FileNotFoundError:
            continue
        if any(form in data for form in forms):
            found.append(str(path.relative_to(folder)))
    return found


def lines_of(path):
    return [json.loads(line) for line in _unpacked(path.read_bytes()).splitlines()]


def archived_events(engine):
    """In order, as a restore would read them: where segments overlap, each change counts once."""
    archive, found = Segments(engine.data / "archive"), []
    listing = archive.listing()
    assert not listing.gaps
    for each in listing.chain:
        found += [json.loads(line)["event"] for line in archive.read(each).after(len(found))]
    return found
