import base64
import threading
import zlib

import numpy as np
import pytest

from tests.support.engines import Engine, eventually, profile
from tests.support.fake_plugins import FakePlugin

WIDTHS = {"first": 16, "wider": 32, "as-wide": 32}
TOPICS = {"apple": "fruit", "hammer": "tool", "trout": "fish", "violin": "music", "tulip": "flower"}


def vector(model, text):
    """Each model has a space of its own, in which a word lies where its topic does."""
    word = text.split()[0]
    return np.random.default_rng(zlib.crc32(f"{model} {TOPICS.get(word, word)}".encode())).normal(size=WIDTHS[model])


class Encoder:
    """Until `go_on` is set, `held_model` does not finish one of the records."""

    def __init__(self):
        self.go_on = threading.Event()
        self.go_on.set()
        self.held_model = None

    def __call__(self, request):
        model, text = request["model"], request["text"]
        if model == self.held_model and text.startswith("hammer"):
            self.go_on.wait(60)
        row = vector(model, text)
        packed = base64.b64encode((row / np.linalg.norm(row)).astype("<f2").tobytes()).decode()
        return 200, {"ends": [len(text)], "vectors": packed, "model": model}


async def assert_found_by_topic(client, words):
    for word in words:
        page = await client.find(TOPICS[word], explain=True)
        assert (page.srs[0].excerpt, page.degraded) == (word, [])
        assert page.srs[0].explain["meaning"] == pytest.approx(3.0, abs=0.01)


@pytest.mark.slow
async def test_the_old_model_answers_until_the_new_one_is_complete(tmp_path):
    encoder, words = Encoder(), ["apple", "hammer", "trout"]
    with FakePlugin(encoder) as plugin:

        def use(model):
            engine.configure(plugins={"plugins": {"embed": plugin.entry(type="embed", model=model)}})
            return engine

        engine = Engine(tmp_path, {"CRON_ENABLED": "false"}, profiles=profile("embed"))
        with use("first"):
            async with engine.client() as client:
                await client.ingest_batch([{"content": word} for word in words], wait="searchable")
        for old, new, added in [("first", "wider", "violin"), ("wider", "as-wide", "tulip")]:
            encoder.held_model = new
            encoder.go_on.clear()
            with use(new):
                async with engine.client() as client:
                    await client.ingest(added, wait="searchable")
                    words.append(added)
                    await assert_found_by_topic(client, words)
                    progress = (await client.status()).details["model"]
                    assert (progress["serving"], progress["changing_to"], progress["of"]) == (old, new, len(words))
                    assert 0 < progress["done"] < len(words)
                engine.kill_all()
            encoder.go_on.set()
            with engine:
                async with engine.client() as client:

                    async def changed(client=client, new=new):
                        return (await client.status()).details["model"] == {"serving": new}

                    await eventually(changed)
                    await assert_found_by_topic(client, words)


async def test_an_openai_compatible_endpoint(tmp_path):
    refusals = iter([429])

    def answer(request):
        if status := next(refusals, 400 if any("poison" in text for text in request["input"]) else 0):
            return status, {}
        rows = [
            {"index": n, "embedding": vector(request["model"], text).tolist()}
            for n, text in enumerate(request["input"])
        ]
        return 200, {"data": rows[::-1]}

    with FakePlugin(answer) as plugin:
        url = f"http://127.0.0.1:{plugin.port}/v1/embeddings"
        entry = {"url": url, "api": "openai", "model": "wider", "api_key_env": "SOME_KEY"}
        conf = {"plugins": {"plugins": {"embed": entry}}, "profiles": profile("embed")}
        with Engine(tmp_path, {"SOME_KEY": "sk-test"}, **conf) as engine:
            async with engine.client() as client:
                long = "filler words. " * 57 + "\n" * 2000 + "trout are here."
                records = [{"content": text} for text in ("apple", "poison", "hammer", long)]
                results = await client.ingest_batch(records, wait="searchable")
                assert [each.degraded for each in results] == [[], ["embed"], [], []]
                await assert_found_by_topic(client, ["apple", "hammer"])
                assert "trout are here" in (await client.find("fish")).srs[0].excerpt
    assert set(plugin.paths) == {"/v1/embeddings"}
    assert plugin.headers[0]["Authorization"] == "Bearer sk-test"


@pytest.mark.slow
async def test_real_models_of_another_width_and_then_of_the_same_take_over_without_a_gap(tmp_path):
    facts = {"a puppy": "The dog sleeps in its basket", "an automobile": "The car needs new tyres"}
    filler = [{"content": f"Invoice {number} was paid late"} for number in range(1000)]
    engine = Engine(tmp_path, {"CRON_ENABLED": "false"}, profiles=profile("embed"))

    async def serving(client):
        """The questions share no word with their answers."""
        model = (await client.status()).details["model"]
        for question, fact in facts.items():
            page = await client.find(question)
            assert (page.srs[0].excerpt, page.degraded) == (fact, []), model
        return model

    models = ["google-bert/bert-base-uncased", "intfloat/e5-small-v2", "sentence-transformers/all-MiniLM-L12-v2"]
    for old, new in zip([None, *models], models, strict=False):
        engine.configure(plugins={"plugins": {"embed": {"model": new}}})
        with engine:
            async with engine.client() as client:
                if old is None:
                    await client.ingest_batch([{"content": fact} for fact in facts.values()], wait="searchable")
                    await client.ingest_batch(filler, lane="filler", wait="searchable")
                seen = [await serving(client)]
                while seen[-1] != {"serving": new}:
                    seen.append(await serving(client))
                assert {(each["serving"], each["changing_to"]) for each in seen[:-1]} == (
                    {(old, new)} if old else set()
                )
