import json
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from millpond.json_leaves import split_leaves
from millpond.passages import cut, passage_ends
from millpond.words import terms, words


@pytest.mark.parametrize(
    ("asked", "written"),
    [
        ("renewals", "The Renewal."),
        ("cafe", "CAFÉ"),
        ("café", unicodedata.normalize("NFD", "café")),
        ("strasse", "Straße"),
        ("москва", "в Москве"),
        ("北京", "我明天去北京开会"),
        ("4471", "(ERR-4471-QX)"),
        ("err-4471-qx", "see ERR-4471-QX, then"),
        ("c++", "I write C++."),
        ("🎉", "done🎉"),
    ],
)
def test_a_word_is_found_in_its_other_spellings(asked, written):
    assert terms(asked)
    assert set(terms(asked)) <= set(terms(written))


def test_an_identifier_differs_from_its_parts():
    assert not set(terms("ERR-4471-QX")) <= set(terms("err 4471 qx"))


@given(st.text())
def test_every_term_fits_an_index_key(text):
    assert terms(text * 40) == [term for _, term in words(text * 40)]
    assert all(0 < len(term.encode()) < 400 for term in terms(text * 40))


@given(st.text(alphabet="ab .!\n。", max_size=300), st.integers(2, 50))
def test_passages_lose_nothing_and_keep_to_their_size(text, longest):
    passages = cut(text, passage_ends(text, longest))
    assert "".join(passages) == text
    assert all(0 < len(passage) <= longest for passage in passages) or not text


def test_leaves_come_in_order_under_their_nearest_key():
    text = json.dumps({"a": {"b": [1.50, "two"]}, "c": True, "d": None}) + "\nAcme"
    assert split_leaves(text) == ([("b", "1.5"), ("b", "two"), ("c", "true")], "\nAcme")


@pytest.mark.parametrize("text", ["plain", "{broken", "[" * 100_000])
def test_text_that_is_not_json_has_no_leaves(text):
    assert split_leaves(text) == ([], text)
