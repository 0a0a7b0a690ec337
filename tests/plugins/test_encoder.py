import asyncio
import shutil
import threading

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from millpond.passages import cut
from millpond.wire.plugins import Embed
from millpond_plugins.embed import files
from millpond_plugins.embed.embedder import CHUNK_TOKENS, Embedder
from millpond_plugins.embed.workers import Workers

MINILM = "sentence-transformers/all-MiniLM-L6-v2"


@pytest.fixture(scope="module")
def workers():
    return Workers()


@pytest.fixture(scope="module")
def embedder():
    return Embedder(MINILM)


async def vectors(embedder, workers, texts, kind="passage"):
    answers = await embedder.embed([Embed(text, kind) for text in texts], workers, "main")
    return np.array([np.frombuffer(each.vectors, "<f2") for each in answers], np.float32)


async def test_a_text_gets_the_same_unit_vector_alone_and_among_longer_ones(embedder, workers):
    [alone] = await vectors(embedder, workers, ["A short note."])
    among = await vectors(
        embedder, workers, ["Some rather longer text about quite another matter entirely.", "A short note."]
    )
    assert alone @ alone == pytest.approx(1, abs=0.01)
    assert among[1] @ alone > 0.998 > 0.5 > among[0] @ alone


@settings(max_examples=25)
@given(
    st.lists(
        st.sampled_from(["word ", "北京", "x" * 150, ". ", "\n", "🦆", "1,2;3", " " * 500]), min_size=1, max_size=200
    )
)
def test_chunks_cover_the_whole_text_and_fit_the_model(embedder, workers, pieces):
    text = "".join(pieces)
    [answer] = asyncio.run(embedder.embed([Embed(text)], workers, "main"))
    chunks = cut(text, answer.ends)
    assert "".join(chunks) == text
    assert len(answer.vectors) == len(chunks) * 384 * 2
    assert all(len(embedder.network.tokenizer.encode(chunk)) <= 2 * CHUNK_TOKENS for chunk in chunks)


async def test_a_text_sent_twice_in_one_call_is_encoded_once(embedder, workers, monkeypatch):
    encoded, run = [], embedder.network.run
    monkeypatch.setattr(embedder.network, "run", lambda encodings: encoded.extend(encodings) or run(encodings))
    first, other, again = await vectors(embedder, workers, ["Thanks!", "The roof leaks.", "Thanks!"])
    assert len(encoded) == 2
    assert first.tolist() == again.tolist() != other.tolist()


async def test_questions_and_express_work_wait_for_no_bulk_work_and_sweeps_come_last(monkeypatch):
    monkeypatch.setenv("MILLPOND_ENCODER_THREADS", "1")
    workers, gate, order = Workers(), threading.Event(), []
    runs = [asyncio.ensure_future(workers.run([gate.wait], "main"))]
    for urgency in ("sweep", "main", "question", "express"):
        runs.append(asyncio.ensure_future(workers.run([lambda urgency=urgency: order.append(urgency)], urgency)))
    await asyncio.gather(*runs[3:])
    gate.set()
    await asyncio.gather(*runs)
    assert order == ["question", "express", "main", "sweep"]


async def test_a_model_in_a_folder_on_a_processor_without_vnni(embedder, workers, tmp_path, monkeypatch):
    folder = shutil.copytree(files.ModelFiles(MINILM).folder, tmp_path / "model")
    monkeypatch.setenv("MILLPOND_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(files, "_has_vnni", lambda: False)
    texts = ["The renewal was signed on Monday."]
    assert (await vectors(Embedder(str(folder)), workers, texts))[0] @ (await vectors(embedder, workers, texts))[
        0
    ] > 0.97


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "question"),
    [
        ("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", "Wo schläft der Hund?"),
        ("intfloat/e5-small-v2", "where does the puppy rest?"),
    ],
)
async def test_other_models_of_the_family(workers, name, question):
    other = Embedder(name)
    passages = await vectors(other, workers, ["Interest rates rose again.", "The dog sleeps under the table."])
    [asked], [told] = [await vectors(other, workers, [question], kind) for kind in ("question", "passage")]
    assert (passages @ asked).argmax() == 1
    assert (asked @ told < 0.99) == ("e5" in name)
