import json

import pytest

from tests.support.captures import entries, light_engine, text_of


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    with light_engine(tmp_path_factory.mktemp("ingest")) as running:
        yield running


def mail(number):
    envelope = "From a@example.com Mon Oct  5 10:00:00 2026"
    return f"{envelope}\nMessage-ID: <{number}@example.com>\nSubject: Mail {number}\n\nsluice{number}\n\n"


async def test_a_mixed_folder_is_stored_once_and_each_bad_file_is_named(engine, client, lane, tmp_path):
    (tmp_path / "note.md").write_text("# Pond\n\nThe heron came back.")
    (tmp_path / "mail.mbox").write_text("".join(map(mail, range(300))))
    (tmp_path / "rows.jsonl").write_text('{"content": "a plain row"}\n{broken\n{"content": " "}\n')
    (tmp_path / "corrupt.pdf").write_bytes(b"%PDF-1.7 and no more")
    (tmp_path / "photo.jpg").write_bytes(b"\xff\xd8\xff\xe0")
    with (tmp_path / "huge.pdf").open("wb") as huge:
        huge.truncate(33 * 2**20)
    for status in ("created", "unchanged"):
        result = engine.cli("ingest", tmp_path, tmp_path / "missing.md", "--lane", lane, "--wait", "--json")
        summary = json.loads(result.stdout)
        assert (result.returncode, summary[status], summary["updated"]) == (1, 302, 0), result.stderr
        failed = sorted((each["path"].rpartition("/")[2], each["line"] or 0) for each in summary["failures"])
        assert failed == [("corrupt.pdf", 0), ("huge.pdf", 0), ("missing.md", 0), ("rows.jsonl", 2), ("rows.jsonl", 3)]
        assert "photo.jpg" in result.stderr
    assert [each.version for each in await entries(client, lane)] == [0] * 302


async def test_standard_input_is_read_as_json_lines(engine, client, lane):
    result = engine.cli("ingest", "-", "--lane", lane, stdin='{"content": "one"}\n\n{"content": "two"}\n')
    assert (result.returncode, result.stdout) == (
        0,
        "2 created, 0 updated, 0 unchanged, 0 skipped, 0 failed; 2 records\n",
    )
    assert await text_of(client, lane) == "one\ntwo"
