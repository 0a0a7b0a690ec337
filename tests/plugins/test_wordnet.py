import pytest

from millpond_plugins.wordnet.lemmas import Lemmatizer


@pytest.fixture(scope="module")
def lemmatizer():
    return Lemmatizer()


@pytest.mark.parametrize(
    ("word", "lemma", "category"),
    [
        ("signed", "sign", "verb.communication"),
        ("geese", "goose", "noun.animal"),
        ("went", "go", "verb.motion"),
        ("renewals", "renewal", "noun.act"),
        ("happier", "happy", "adj.all"),
        ("xqzzy", "xqzzy", "unknown"),
    ],
)
def test_a_word_gets_its_lemma_and_category(lemmatizer, word, lemma, category):
    read = lemmatizer.read(word)
    assert (read.value, read.label) == (lemma, category)


def test_a_function_word_is_left_out(lemmatizer):
    assert lemmatizer.read("was") is None
