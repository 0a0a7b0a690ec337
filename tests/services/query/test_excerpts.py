from itertools import accumulate

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from millpond.words import terms, trace_of, unaccented
from millpond_services.query.excerpts import excerpt

RESPELT = ["dying", "skies", "sensibility", "hoping", "Happy", "RÉSUMÉ", "ёлка", "ERR-4471-QX", "a1" * 32, "東京都"]
LOOKALIKES = ["diet", "skip", "hop", "sensor", "resume.", "error", "東", "the"]
some_words = st.lists(st.sampled_from(RESPELT + LOOKALIKES), min_size=1, max_size=4).map(" ".join)


@given(st.text() | some_words)
def test_a_text_holds_the_trace_of_each_of_its_terms(text):
    assert [term for term in terms(text) if trace_of(term) not in unaccented(text)] == []


@given(some_words, st.lists(st.tuples(some_words, st.sampled_from([0, 0.1, 0.3])), min_size=3, max_size=12))
def test_the_excerpt_starts_at_the_passage_that_reading_all_of_them_would_choose(question, chunks):
    rarity = {term: 1.0 + place for place, term in enumerate(terms(question))}
    passages = [f"{'z' * (1 + at)}. {text}.".ljust(400) for at, (text, _) in enumerate(chunks)]
    cosines = np.array([cosine for _, cosine in chunks])
    held = [sum(rarity[term] for term in rarity.keys() & terms(text)) for text in passages]
    scores = cosines + np.array(held) / sum(rarity.values())
    shown = excerpt("".join(passages), rarity, list(accumulate(map(len, passages))), cosines)
    assert scores[shown.index(".") - 1] > scores.max() - 1e-9
