import json
import time

import pytest

from tests.support.engines import Engine, eventually, profile
from tests.support.fake_plugins import FakePlugin, one_tag


def by_word(request):
    """Misbehaves as the text says."""
    text = request["text"]
    if "hang" in text:
        time.sleep(3)
    if "nonsense" in text:
        return 200, {"eps": [{"label": "date", "value": "x", "start": "someday"}]}
    return (422, {}) if "refuse" in text else (500, {}) if "break" in text else one_tag(request)


def engine_with(folder, env=None, **entries):
    components = [f"plugin_{name}" for name in entries]
    return Engine(folder, env, plugins={"plugins": entries}, profiles=profile(*components, "archive"))


async def states(client, content, **fields):
    written = await client.ingest(content, **fields)
    await client.until_idle()
    return list((await client.inspect(written.sr_id)).components.values())[3:]


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    """An optional plugin, then a required one that sees only the leaves of JSON."""
    with FakePlugin(by_word) as optional, FakePlugin() as required:
        entries = {
            "first": optional.entry(optional=True, retries=2, timeout=1),
            "second": required.entry(json_input="leaves", retries=1),
        }
        with engine_with(tmp_path_factory.mktemp("rules"), **entries) as engine:
            yield engine, optional, required


@pytest.fixture
async def client(stack):
    async with stack[0].client() as connected:
        yield connected


async def test_a_plugin_gets_the_content_then_the_property_values(stack, client):
    written = await client.ingest(
        "Plain words.", properties=["org:Acme", "loose"], occurred_at="2026-03-01T09:00:00+02:00", wait="searchable"
    )
    expected = {
        "text": "Plain words.\nAcme\nloose",
        "reference_time": "2026-03-01T09:00:00+02:00",
        "timezone": "+02:00",
    }
    assert stack[1].requests[-1] == expected
    assert (await client.inspect(written.sr_id)).tags == ["zebrafish"]
    assert written.sr_id in [entry.sr_id for entry in (await client.find("zebrafish", match=["Zebrafish"])).srs]


async def test_json_input_chooses_the_raw_text_or_its_leaves(stack, client):
    content = json.dumps({"name": "Mill", "sizes": [1, 2]})
    await client.ingest(content, wait="searchable")
    assert stack[1].requests[-1] == {"text": content, "reference_time": None, "timezone": "America/Los_Angeles"}
    assert stack[2].requests[-1]["text"] == "Mill\n1\n2"


@pytest.mark.parametrize("word", ["break", "hang"])
async def test_an_optional_plugin_is_retried_then_skipped_and_logged(stack, client, word):
    engine, optional, _ = stack
    logged = len(engine.log_events("plugin_skipped"))
    assert await states(client, f"Please {word}.") == ["skipped", "done", "done"]
    assert optional.calls_about(word) == 3
    assert [event["plugin"] for event in engine.log_events("plugin_skipped")[logged:]] == ["first"]
    assert "Please" not in engine.log


async def test_an_answer_outside_the_protocol_is_named(client):
    written = await client.ingest("Some nonsense.", wait="searchable")
    assert written.degraded == ["first"]
    assert "`start`" in (await client.inspect(written.sr_id)).reasons["plugin_first"]


async def test_a_required_plugin_that_fails_stops_the_components_after_it(stack, client):
    required = stack[2]
    required.answer = lambda _: (503, {})
    try:
        assert await states(client, "Unlucky.", key="unlucky") == ["done", "failed", "skipped"]
    finally:
        required.answer = one_tag
    assert required.calls_about("Unlucky") == 2
    assert await states(client, "Lucky now.", key="unlucky") == ["done", "done", "done"]


async def test_a_4xx_fails_its_record_alone_whatever_optional_says(stack, client, lane):
    optional = stack[1]
    results = await client.ingest_batch(
        [{"content": "refuse" if n == 2 else f"fine {n}"} for n in range(10)], lane=lane
    )
    await client.until_idle()
    found = [list((await client.inspect(each.sr_id)).components.values())[3:] for each in results]
    assert found == [["done"] * 3] * 2 + [["failed", "skipped", "skipped"]] + [["done"] * 3] * 7
    assert optional.calls_about("refuse") == 1
    third = results[2].sr_id
    [failure] = (await client.call("e_system", action="failures", lane=lane))["failures"]
    assert (failure["sr_id"], failure["component"]) == (third, "plugin_first")
    assert "422" in failure["reason"]
    assert (await client.read(third)).srs[0].content == "refuse"

    optional.answer = one_tag
    try:
        assert (await client.call("e_system", action="retry", sr_ids=[third]))["count"] == 1
        await client.until_idle()
    finally:
        optional.answer = by_word
    assert set((await client.inspect(third)).components.values()) == {"done"}


async def test_a_batch_plugin_gets_many_texts_at_once_and_a_refusal_stays_with_its_record(tmp_path):
    def answer(request):
        refused = any("refuse" in item["text"] for item in request["items"])
        return (400, {}) if refused else (200, {"results": [one_tag(item)[1] for item in request["items"]]})

    with FakePlugin(answer, {"batch": True}) as plugin, engine_with(tmp_path, many=plugin.entry()) as engine:
        async with engine.client() as client:
            await client.ingest_batch([{"content": f"fine {n}"} for n in range(30)], wait="searchable")
            assert plugin.paths == ["/invoke_batch"]
            results = await client.ingest_batch([{"content": "a"}, {"content": "refuse"}], wait="searchable")
            assert [each.degraded for each in results] == [[], ["many"]]


async def test_a_registered_plugin_is_called_only_when_the_profile_lists_it(tmp_path):
    with FakePlugin() as plugin:
        conf = {"plugins": {"plugins": {"idle": plugin.entry()}}, "profiles": profile("plugin_json_leaf")}
        with Engine(tmp_path, **conf) as engine:
            async with engine.client() as client:
                written = await client.ingest('{"city": "Oslo", "zip": 150}', wait="searchable")
                assert (await client.inspect(written.sr_id)).tags == ["oslo", "150"]
                assert (await client.status()).plugins["idle"].state == "unused"
    assert plugin.requests == []


async def test_what_a_plugin_missed_while_down_is_derived_when_it_is_back(tmp_path):
    plugin = FakePlugin()
    with engine_with(tmp_path, late=plugin.entry(optional=True)) as engine:
        async with engine.client() as client:
            assert await states(client, "Nobody home.") == ["skipped", "done"]
            status = await client.status()
            assert (status.waiting, status.failed, status.plugins["late"].state) == (1, 0, "down")

            async def repaired():
                return (await client.status()).components["plugin_late"].done == 1

            with plugin:
                await eventually(repaired)


@pytest.mark.slow
@pytest.mark.parametrize("cron", ["true", "false"])
async def test_a_new_version_is_derived_again_by_the_sweep(tmp_path, cron):
    with FakePlugin() as plugin:
        engine = engine_with(tmp_path, {"CRON_ENABLED": cron}, mine=plugin.entry(version="1"))
        with engine:
            async with engine.client() as client:
                sr_id = (await client.ingest("Some text.", wait="searchable")).sr_id
                await client.delete(hidden := (await client.ingest("Put away.", wait="searchable")).sr_id)
        plugin.answer = lambda _: (200, {"eps": [{"label": "kind", "value": "newer"}]})
        engine.configure(plugins={"plugins": {"mine": plugin.entry(version="2")}})
        with engine:
            async with engine.client() as client:
                if cron == "false":
                    await client.ingest("Proof that the pipeline is up.", lane="other", wait="searchable")
                    assert (await client.inspect(sr_id)).tags == ["zebrafish"]
                    await client.call("e_system", action="rederive")

                async def redone():
                    return (await client.inspect(sr_id)).tags == ["newer"]

                await eventually(redone)
                assert (await client.call("e_gather", action="count", match=["zebrafish"]))["total"] == 0
                if cron == "true":
                    await client.call("e_system", action="undelete", sr_ids=[hidden])
                    await client.until_idle()
                    assert (await client.inspect(hidden)).tags == ["newer"]
        assert plugin.calls_about("Some text") == 2
