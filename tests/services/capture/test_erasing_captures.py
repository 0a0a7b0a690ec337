import base64
import json
import random

import pytest

from tests.support.captures import chapters, entries, light_engine, note, text_of
from tests.support.memories import files_holding, lose_all_but_the_archive

MARKER = "zq7markerzq7"


@pytest.mark.slow
async def test_captures_and_their_erasure_outlast_a_restore_and_nothing_revives_the_erased(tmp_path):
    vault = tmp_path / "vault"
    vault.mkdir()
    secret = chapters("ash", MARKER, "cedar")
    (vault / "secret.md").write_text(secret)
    filler = base64.encodebytes(random.Random(2).randbytes(4_000_000)).decode()
    mail = (
        f"Content-Type: multipart/mixed; boundary=b\n\n--b\nContent-Type: image/png\n\n{filler}\n--b\n\nlarge\n--b--\n"
    )
    others = [
        note("mail", mail, source_type="email"),
        note("broken.pdf", "%PDF-1.7", source_type="document"),
        note("gone.md", "withdrawn"),
        note("gone.md", None, deleted=True),
    ]

    def ingest(*options):
        return json.loads(engine.cli("ingest", vault, "--lane", "notes", "--json", *options).stdout)

    async def listed(client):
        return (await client.call("e_system", action="captures", lane="kept"))["captures"]

    with light_engine(tmp_path) as engine:
        async with engine.client() as client:
            ingest()
            await client.call("e_capture", captures=others, lane="kept", wait="stored")
            unreadable = note("x.pdf", f"%PDF-1.7 {MARKER}", source_type="document")
            await client.call("e_capture", **unreadable, lane="doomed", wait="stored")
            await client.until_idle()
            assert any(path.startswith("archive") for path in files_holding(engine.data, MARKER))
            doomed = [each.sr_id for each in await entries(client, "notes") if MARKER in each.content]
            await client.call("e_system", action="erase", sr_ids=doomed)
            await client.call("e_system", action="erase", lane="doomed", all=True, wait=True)
            before = await listed(client)
            assert sorted(each["state"] for each in before) == ["deleted", "done", "failed"]
            await client.ingest("The archive has all before this once it has this.")
            await client.until_idle()
            assert files_holding(engine.data, MARKER) == []

        engine.stop()
        lose_all_but_the_archive(engine)
        engine.start()
        async with engine.client() as client:
            assert await listed(client) == before
            assert (await client.call("e_system", action="replay"))["count"] == 2
            (vault / "secret.md").rename(vault / "moved.md")
            assert "erased" in ingest()["skips"][0]["reason"]
            await client.until_idle()
            assert await listed(client) == before
            assert files_holding(engine.data, MARKER) == []

            (vault / "moved.md").unlink()
            (vault / "secret.md").write_text(secret + "\n\n" + chapters("damson"))
            ingest()
            text = await text_of(client, "notes")
            assert ("damson" in text, MARKER in text) == (True, False)
            (vault / "secret.md").write_text(secret)
            ingest("--force")
            assert MARKER in await text_of(client, "notes")


@pytest.mark.slow
async def test_erased_rows_stay_out_when_their_files_are_ingested_again_even_after_a_restore(tmp_path):
    (files := tmp_path / "files").mkdir()
    (files / "rows.csv").write_text(f"content,thread\nfirst {MARKER},t\nplain,t\n")
    (files / "keyed.jsonl").write_text(json.dumps({"key": "k", "content": f"second {MARKER}", "lane": "own"}))

    def ingest(*options):
        summary = json.loads(engine.cli("ingest", files, "--lane", "rows", "--json", *options).stdout)
        return summary["created"], len(summary["skips"])

    with light_engine(tmp_path) as engine:
        async with engine.client() as client:
            assert ingest() == (3, 0)
            await client.call("e_system", action="erase", sr_ids=[(await entries(client, "rows"))[0].sr_id])
            await client.call("e_system", action="erase", lane="own", all=True, wait=True)
            assert ingest() == (0, 2)
            await client.until_idle()
        engine.stop()
        lose_all_but_the_archive(engine)
        engine.start()
        (files / "rows.csv").rename(files / "moved.csv")
        assert ingest() == (1, 2)
        assert files_holding(engine.data, MARKER) == []
        (files / "keyed.jsonl").write_text(json.dumps({"key": "k", "content": "reworded", "lane": "own"}))
        assert [ingest(), ingest("--force"), ingest()] == [(1, 1), (1, 0), (0, 0)]
