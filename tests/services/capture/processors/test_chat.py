import pytest

from millpond_services.capture.processors.base import Unreadable
from tests.support.processing import run


def node(parent, role, text, time=None):
    content = {"content_type": "multimodal_text", "parts": [{"asset_pointer": "file-1"}, text]}
    return {"parent": parent, "message": {"author": {"role": role}, "content": content, "create_time": time}}


CHATGPT = {
    "title": "Ponds",
    "current_node": "c",
    "mapping": {
        "c": node("a", "assistant", "Two metres"),
        "b": node("a", "assistant", "An answer that was retried"),
        "a": node("root", "user", "How deep?", 1772409600.0),
        "root": {"parent": None, "message": None},
    },
}
CLAUDE = {
    "name": "Ponds",
    "chat_messages": [
        {"sender": "human", "text": "How deep?", "created_at": "2026-03-02T00:00:00.000000Z"},
        {"sender": "assistant", "text": "", "content": [{"type": "text", "text": "Two metres"}]},
    ],
}
PLAIN = {
    "title": "Ponds",
    "date": "2026-03-02",
    "messages": [{"role": "user", "content": "How deep?"}, {"role": "assistant", "content": "Two metres"}],
}


@pytest.mark.parametrize("payload", [CHATGPT, CLAUDE, PLAIN, [CLAUDE]])
def test_each_turn_is_a_record_of_one_thread(payload):
    records = run("chat", payload)
    assert [record.content for record in records] == ["Ponds\n\nuser: How deep?", "assistant: Two metres"]
    assert {(record.thread, record.occurred_at) for record in records} == {("test:1", "2026-03-02T00:00:00+00:00")}


def test_a_loop_of_parents_ends():
    mapping = {"a": node("b", "user", "x"), "b": node("a", "user", "y")}
    assert len(run("chat", {"current_node": "a", "mapping": mapping})) == 2


def test_other_json_is_refused():
    with pytest.raises(Unreadable, match="mapping"):
        run("chat", {"colour": "red"})
