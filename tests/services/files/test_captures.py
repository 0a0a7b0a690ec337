import json
import tracemalloc
import zipfile

import pytest

from millpond.wire.capture import PAYLOAD_BYTES
from millpond_services.files import mbox
from millpond_services.files.feeds import feed_items
from millpond_services.files.items import BadFile, Capture, Failed, Skipped
from millpond_services.files.read import read_file
from millpond_services.files.walk import walk

FROM = b"From a@example.org Mon Mar  2 10:00:00 2026\n"
FEED = b"""<rss version="2.0"><channel><title>Pond</title>
<item><link>/a</link><pubDate>Mon, 02 Mar 2026 23:00:00 -0800</pubDate></item><item><link>/a</link></item>
</channel></rss>"""


def read(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return list(read_file(path))


@pytest.mark.parametrize("chunk", [70, 71, 97, 1 << 20])
@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_an_mbox_is_split_only_between_messages(tmp_path, monkeypatch, chunk, newline):
    monkeypatch.setattr(mbox, "_CHUNK", chunk)
    stored = FROM + b"Message-ID: <1@x>\n\n>From here\n\nFrom 9:30 we dig\nall day\n\n"
    items = read(tmp_path / "Inbox", (stored * 3).replace(b"\n", newline))
    expected = b"Message-ID: <1@x>\n\nFrom here\n\nFrom 9:30 we dig\nall day\n"
    assert [item.payload.replace(b"\r", b"") for item in items] == [expected] * 3
    assert len({item.uri for item in items}) == 3


def test_a_message_keeps_its_uri_and_payload_when_others_come_and_go(tmp_path):
    one, two, three = (FROM + b"Subject: %d\n\nText\n\n" % number for number in range(3))
    assert read(tmp_path / "a.mbox", one + two)[1] == read(tmp_path / "a.mbox", two + three)[0]


def test_an_oversize_message_is_named_and_never_held(tmp_path, monkeypatch):
    monkeypatch.setattr(mbox, "PAYLOAD_BYTES", 1 << 20)
    (path := tmp_path / "a.mbox").write_bytes(FROM + b"A: b\n\n" + b"x" * 20_000_000 + b"\n" + FROM + b"A: c\n")
    tracemalloc.start()
    failed, capture = read_file(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "message 1 is oversize" in failed.reason and capture.payload == b"A: c\n" and peak < 8 << 20


def test_a_maildir_message_keeps_its_uri_when_it_is_read(tmp_path):
    (tmp_path / "cur").mkdir()
    assert read(tmp_path / "new/17.host", b"Subject: x\n") == read(tmp_path / "cur/17.host:2,S", b"Subject: x\n")


def test_feed_items_have_their_own_uris_whole_links_and_the_writers_offset():
    first, second = feed_items(FEED, "https://example.org/feed")
    assert first.uri != second.uri
    fields = json.loads(first.payload)
    assert (fields["link"], fields["published"]) == ("https://example.org/a", "2026-03-02T23:00:00-08:00")


def test_a_feed_that_is_only_a_path_is_not_opened(tmp_path):
    (path := tmp_path / "feed.xml").write_bytes(FEED)
    with pytest.raises(BadFile):
        list(feed_items(bytes(path), "https://example.org/feed"))


def test_a_conversation_has_one_uri_in_every_export(tmp_path):
    export = json.dumps([{"uuid": "u1", "chat_messages": []}, {"id": "c1", "mapping": {}, "current_node": None}])
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        archive.writestr("conversations.json", export)
    items = read(tmp_path / "conversations.json", export.encode())
    assert [item.uri for item in items] == ["https://claude.ai/chat/u1", "https://chatgpt.com/c/c1"]
    assert list(read_file(tmp_path / "export.zip")) == items


@pytest.mark.parametrize(
    ("name", "data", "kind", "expected"),
    [
        ("a.MD", b"x", Capture, "note"),
        ("a.json", b'{\n"paid": true}', Capture, "webhook"),
        ("a.png", b"\x89PNG", Skipped, "not a kind"),
        ("a.xml", b"<project/>", Skipped, "not a kind"),
        ("a.md", b"", Skipped, "empty"),
        ("a.pdf", b"", Failed, "corrupt"),
        ("a.mbox", b"words", Failed, "corrupt"),
        ("a.rss", b"<rss><chan", Failed, "corrupt"),
        ("a.xml", FEED[:-40], Failed, "cut short"),
        ("a.xml", b"<rss><channel><item><title>a & b</title></item></channel></rss>", Capture, "rss-item"),
        ("a.zip", b"PK", Failed, "corrupt"),
    ],
)
def test_each_file_is_read_skipped_or_named_as_bad(tmp_path, name, data, kind, expected):
    [item] = read(tmp_path / name, data)
    assert isinstance(item, kind) and expected in (item.source_type if kind is Capture else item.reason)


@pytest.mark.parametrize("form", [b"%s", b"// exported\n%s\n", b"\xef\xbb\xbf```json\r\n%s\r\n```\r\n"])
def test_a_json_document_is_captured_without_a_comment_or_fence_around_it(tmp_path, form):
    [item] = read(tmp_path / "a.json", form % b'{"paid": true}')
    assert item.payload.strip() == b'{"paid": true}'


def test_a_missing_or_oversize_file_is_named(tmp_path):
    assert isinstance(next(read_file(tmp_path / "a.pdf")), Failed)
    with (tmp_path / "a.pdf").open("wb") as file:
        file.truncate(PAYLOAD_BYTES + 1)
    assert "oversize" in next(read_file(tmp_path / "a.pdf")).reason


def test_a_walk_says_what_it_leaves_out(tmp_path):
    for name in ("a.md", "sub/b.md", ".obsidian/c.md", "node_modules/d.md", "e.md~"):
        read(tmp_path / name, b"x")
    (tmp_path / "sub/loop").symlink_to(tmp_path)
    found = list(walk(tmp_path))
    assert [item for item in found if not isinstance(item, Skipped)] == [tmp_path / "a.md", tmp_path / "sub/b.md"]
    assert len({item.reason for item in found if isinstance(item, Skipped)}) == 4
