import asyncio
import inspect
import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from millpond.errors import SetupError
from millpond.passages import cut
from millpond.wire.plugins import Embed, Rerank
from millpond_plugins.embed import files
from millpond_plugins.embed.embedder import CHUNK_TOKENS, Embedder
from millpond_plugins.embed.reranker import Reranker
from millpond_plugins.embed.workers import Workers
from tests.benchmarks.encoder import encoded, in_float32

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
UNLIKE_THE_SAMPLE = [
    "When is the dentist?",
    "We planted three apple trees behind the shed, and the deer ate two of them within a week. " * 20,
    inspect.getsource(json.loads),
    "我明天去北京开会，下午三点回来。",
    "Мы купили новую машину в прошлом году.",
    "Het regent al sinds gisteravond.",
    "3f9a0c77e1b24d5f8a6b",
    "!",
]


@pytest.fixture(scope="module")
def workers():
    return Workers()


@pytest.fixture(scope="module")
def embedder():
    return Embedder(MINILM)


async def vectors(embedder, workers, texts, kind="passage"):
    answers = await embedder.embed([Embed(text, kind) for text in texts], workers, "main")
    return np.array([np.frombuffer(each.vectors, "<f2") for each in answers], np.float32)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A copy of the default model, with a cache of its own."""
    copy = shutil.copytree(files.ModelFiles(MINILM).folder, tmp_path / "model")
    monkeypatch.setenv("MILLPOND_CACHE", str(tmp_path / "cache"))
    return copy


def configure(folder, **settings):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | settings))


async def assert_near_float32(name, workers):
    embedder = Embedder(name)
    ours = np.concatenate(await encoded(embedder, workers, UNLIKE_THE_SAMPLE))
    embedder.network.session = in_float32(name)
    cosines = (ours * np.concatenate(await encoded(embedder, workers, UNLIKE_THE_SAMPLE))).sum(axis=1)
    assert cosines.mean() > 0.985
    assert cosines.min() > 0.95


async def test_integers_stay_near_float32_on_prose_code_and_other_scripts(workers):
    await assert_near_float32(MINILM, workers)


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
    ran, run = [], embedder.network.run
    monkeypatch.setattr(embedder.network, "run", lambda encodings: ran.extend(encodings) or run(encodings))
    first, other, again = await vectors(embedder, workers, ["Thanks!", "The roof leaks.", "Thanks!"])
    assert len(ran) == 2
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


async def test_a_model_in_a_folder_on_a_processor_without_vnni(workers, folder, monkeypatch):
    monkeypatch.setattr(files, "_has_vnni", lambda: False)
    await assert_near_float32(str(folder), workers)
    graph = onnx.load(files.ModelFiles(str(folder)).graph(cross=False)).graph
    weights = [onnx.numpy_helper.to_array(each) for each in graph.initializer]
    assert max(np.abs(each).max() for each in weights if each.dtype == np.int8) == 63


async def test_a_cache_that_cannot_be_written_only_costs_time(embedder, workers, folder, monkeypatch):
    monkeypatch.setenv("MILLPOND_CACHE", str(folder / "config.json" / "cache"))
    uncached = await vectors(Embedder(str(folder)), workers, ["The roof leaks."])
    assert uncached.tolist() == (await vectors(embedder, workers, ["The roof leaks."])).tolist()


def test_writers_with_one_process_id_can_share_a_cache(tmp_path):
    """As containers have."""
    path, data = tmp_path / "graph.onnx", bytes(range(256)) * 4096

    def keep_and_read(_):
        files._keep(path, data)
        return path.read_bytes() == data

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(keep_and_read, range(40)))
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("value", ["0", "-1", "two"])
def test_a_thread_count_that_would_do_no_work_is_refused(monkeypatch, value):
    monkeypatch.setenv("MILLPOND_ENCODER_THREADS", value)
    with pytest.raises(SetupError, match="MILLPOND_ENCODER_THREADS"):
        Workers()


def test_a_model_that_lacks_a_layer_is_refused_by_name(folder):
    configure(folder, num_hidden_layers=7)
    with pytest.raises(SetupError, match=r"lacks 'encoder\.layer\.6.*not a BERT-family model"):
        Embedder(str(folder))


@pytest.mark.slow
async def test_a_graph_is_built_the_same_each_time_and_anew_when_its_model_changes(workers, folder):
    path = files.ModelFiles(str(folder)).graph(cross=False)
    first = path.read_bytes()
    path.unlink()
    assert files.ModelFiles(str(folder)).graph(cross=False).read_bytes() == first
    configure(folder, hidden_act="relu")
    await assert_near_float32(str(folder), workers)


@pytest.mark.slow
async def test_the_cross_encoder_scores_as_in_float32(workers):
    request = Rerank("What did the deer eat?", UNLIKE_THE_SAMPLE)
    reranker = Reranker(RERANKER)
    ours = (await reranker.rerank(request, workers)).scores
    reranker.network.session = in_float32(RERANKER, cross=True)
    assert ours == pytest.approx((await reranker.rerank(request, workers)).scores, abs=0.6)
    assert np.argmax(ours) == 1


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
    await assert_near_float32(name, workers)
