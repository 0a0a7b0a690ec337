from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from millpond_services.capture.processors.base import Unreadable
from millpond_services.capture.processors.splitting import PART_CHARS, parts
from tests.support.processing import run, text_of

TYPES = ["email", "rss-item", "article", "note", "document", "chat", "webhook"]
NAMES = """title text content html date subject from to mapping messages chat_messages message parts role author parent
current_node tags properties thread e_x summary headers attachments type value""".split()  # noqa: SIM905
PIECES = [
    *("\n", "\n\n", "---\n", "# ", "```", "[[", "]]", "> ", ": ", "<p>", "<nav>", "</p>", "<item>", "&#xd800;", "\0"),
    *(
        "Subject: ",
        "From: ",
        "Date: ",
        "Content-Type: ",
        "multipart/mixed; boundary=b\n\n--b\n",
        "text/html",
        "é" * 3000,
    ),
    *("; charset=", "; name*=", "=?utf-8?b?", "?=", "message/delivery-status", "1 Jan 2026 10:00 +9999", "0001-01-01"),
]
quick = settings(derandomize=True, max_examples=60, deadline=None, database=None)
texts = st.lists(st.sampled_from(PIECES) | st.text(max_size=5), max_size=20).map("".join)
documents = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | texts | st.just("\ud800"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(NAMES), inner, max_size=4),
    max_leaves=8,
)


@pytest.mark.parametrize("source_type", TYPES)
@quick
@given(texts | documents | st.binary(), st.dictionaries(st.sampled_from(NAMES), documents, max_size=2))
def test_any_payload_gives_valid_records_or_a_reason(source_type, payload, metadata):
    with suppress(Unreadable):
        assert run(source_type, payload, **metadata) == run(source_type, payload, **metadata)


@quick
@given(st.lists(st.sampled_from([*PIECES, "Some words. " * 200]), max_size=30).map("".join))
def test_parts_are_bounded_and_join_to_the_text(text):
    pieces = [text[start:end] for start, end, _ in parts(text)]
    assert "".join(pieces) == text and max(map(len, pieces)) <= PART_CHARS


@pytest.mark.parametrize("source_type", ["note", "article", "rss-item", "chat", "webhook"])
def test_text_over_a_records_limit_is_all_kept(source_type):
    assert text_of(run(source_type, "池" * 400_000)).count("池") == 400_000


def test_a_value_too_long_for_a_property_becomes_text():
    assert text_of(run("note", "Text", summary="word " * 2000)).count("word") == 2000
