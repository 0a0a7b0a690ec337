import json
import os
import shutil

import pytest

from millpond_services.sources.folder import Folder
from millpond_services.sources.running import Runner
from tests.support.captures import chapters, entries, light_engine, poll_once, text_of
from tests.support.engines import eventually


def save_by_rename(path, text):
    draft = path.with_name(f".{path.name}.tmp")
    draft.write_text(text)
    draft.replace(path)


def standing(folder):
    return {path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in folder.rglob("*")}


async def holds(client, expected):
    """Whether the lane has exactly one record for each of these notes, with this word in it."""
    found = sorted((each.uri.rpartition("vault/")[2], each.content) for each in await entries(client, "notes"))
    return [name for name, _ in found] == sorted(expected) and all(expected[name] in text for name, text in found)


@pytest.mark.slow
async def test_a_vault_keeps_one_record_set_a_note_whether_or_not_it_is_watched(tmp_path):
    vault = tmp_path / "vault"
    (vault / "Templates").mkdir(parents=True)
    (vault / "Templates" / "daily.md").write_text("left out")
    (vault / "a.md").write_text(chapters("ash", "beech", "cedar"))
    (vault / "b.md").write_text("bream")
    (vault / "c.md").write_text("carp")
    source = {"type": "folder", "path": str(vault), "lane": "notes", "exclude": ["Templates"], "interval": 3600}
    mirror = {"type": "markdown", "lane": "notes", "path": str(vault / "mirror")}
    with light_engine(tmp_path, sources={"sources": {"vault": source}, "sinks": {"copy": mirror}}) as engine:
        async with engine.client() as client:

            async def first_scan():
                return len(await entries(client, "notes")) >= 5

            await eventually(first_scan)
            save_by_rename(vault / "a.md", "alder")
            (vault / "fish").mkdir()
            (vault / "b.md").rename(vault / "fish" / "b.md")
            (vault / "c.md").unlink()
            await eventually(lambda: holds(client, {"a.md": "alder", "fish/b.md": "bream"}))
            assert "already running" in poll_once(engine, status=1, vault=source)["vault"]["error"]["message"]

        engine.stop()
        shutil.rmtree(vault / "mirror")
        (vault / "fish" / "b.md").rename(vault / "fish" / "bream.md")
        save_by_rename(vault / "a.md", "aspen")
        (vault / "d.md").write_text("dace")
        before = standing(vault)
        engine.configure(sources={"source_types": ["note"]})
        engine.start()
        async with engine.client() as client:
            summary = poll_once(engine, vault=source)["vault"]
            assert (summary["created"], summary["updated"], summary["deleted"]) == (2, 1, 1)
            current = {"a.md": "aspen", "fish/bream.md": "bream", "d.md": "dace"}
            assert await holds(client, current)
            assert standing(vault) == before
            assert "bream" not in (engine.data / "sources" / "vault.json").read_text()

            vault.rename(tmp_path / "unmounted")
            assert "is not a folder" in poll_once(engine, status=1, vault=source)["vault"]["error"]["message"]
            assert await holds(client, current)
            feed = {"type": "rss", "url": f"{engine.url}/never-fetched"}
            assert poll_once(engine, news=feed) == {"news": {"registered": False}}


async def test_rows_follow_their_file_outlast_a_bad_save_and_stay_deleted(engine, client, lane, tmp_path):
    def save(*lines):
        (tmp_path / "rows.jsonl").write_text("\n".join(lines))

    source = {lane: {"type": "folder", "path": str(tmp_path), "lane": lane}}
    one, two = json.dumps({"content": "one", "lane": f"{lane}-other"}), json.dumps({"content": "two"})
    save(one, two)
    poll_once(engine, **source)
    save(one, "{half written")
    poll_once(engine, status=1, **source)
    assert await text_of(client, lane) == "one\ntwo"
    save(one)
    poll_once(engine, **source)
    assert await text_of(client, lane) == "one"
    await client.delete((await entries(client, lane))[0].sr_id)
    save(one, two)
    poll_once(engine, **source)
    assert await text_of(client, lane) == "two"


async def test_an_erased_row_stays_out_when_its_file_moves_or_comes_back(client, lane, tmp_path):
    (vault := tmp_path / "vault").mkdir()
    (file := vault / "rows.csv").write_text("content,thread\nsecret,t\nplain,t\n")
    runner = Runner("vault", Folder(type="folder", path=str(vault), lane=lane), client, tmp_path)
    await runner.once()
    [secret] = [each.sr_id for each in await entries(client, lane) if each.content == "secret"]
    await client.call("e_system", action="erase", sr_ids=[secret])
    for place, expected in [(vault / "moved.csv", "plain"), (tmp_path / "away.csv", ""), (vault / "rows.csv", "plain")]:
        file = file.rename(place)
        await runner.once()
        assert await text_of(client, lane) == expected


@pytest.mark.slow
async def test_status_shows_a_source_while_it_fails(engine, client, lane, tmp_path):
    async def state():
        return (await client.status()).details.get("sources", {}).get(lane, "")

    async def shows(text):
        return text in await state()

    engine.configure(sources={"sources": {lane: {"type": "folder", "path": str(tmp_path / "late"), "lane": lane}}})
    service = engine.run_service("sources")
    try:
        await eventually(lambda: shows("is not a folder"))
        (tmp_path / "late").mkdir()
        await eventually(lambda: shows("ok"))
        assert await state() == "ok"
    finally:
        service.terminate()
        service.wait()


async def test_a_folder_that_cannot_be_listed_keeps_its_notes_and_no_others(client, lane, tmp_path, monkeypatch):
    vault = tmp_path / "vault"
    (vault / "locked" / "deep").mkdir(parents=True)
    (vault / "locked" / "deep" / "a.md").write_text("alder")
    (vault / "b.md").write_text("bream")
    runner = Runner("vault", Folder(type="folder", path=str(vault), lane=lane), client, tmp_path)
    assert (await runner.once()).created == 2
    scandir = os.scandir

    def refusing(path):
        """Permissions would not stop root."""
        if str(path).endswith("locked"):
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing)
    (vault / "b.md").unlink()
    summary = await runner.once()
    assert (summary.deleted, [each.reason for each in summary.failures]) == (1, ["Permission denied"])
    assert ["alder" in each.content for each in await entries(client, lane)] == [True]
