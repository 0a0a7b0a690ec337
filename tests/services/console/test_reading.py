"""Search, the timeline, a record and an entity, in Chromium."""

import re
import secrets

import pytest
from playwright.async_api import expect

pytestmark = pytest.mark.slow

MARKUP = '<img src=x onerror="alert(1)"><b class=planted>bold</b></a><script>alert(2)</script>&amp;'


async def test_search_by_keyboard_marks_words_explains_scores_and_opens_a_record(console, engine, client, lane):
    notes = ["The backups failed because the disk was full.", "A backup drill is planned.", "Lunch is at noon."]
    await client.ingest_batch([{"content": note, "lane": lane} for note in notes], wait="searchable")
    page = await console.sign_in(engine)
    await console.show("pipeline", lane=lane)
    await expect(page.locator(".stage").first).to_be_visible()
    await page.keyboard.press("/")
    await expect(page.get_by_label("Question")).to_be_focused()
    await page.keyboard.type("why does the backup fail")
    await page.keyboard.press("Enter")

    first = page.locator(".entry:has(.score)").first
    await expect(first.locator("mark")).to_have_text(["backups", "failed"])
    best = (await client.find("why does the backup fail", lane=lane, explain=True)).srs[0]
    name, part = max(best.explain.items(), key=lambda each: abs(each[1]))
    await expect(first.locator(".total b")).to_have_text(f"{best.score:.2f}")
    await expect(first.locator(".part").first).to_have_text(f"{name.replace('_', ' ')}+{part:.2f}")

    for key in ("Escape", "j", "j", "k", "Enter"):
        await page.keyboard.press(key)
    await expect(page.locator(".title")).to_contain_text(best.sr_id)
    await page.go_back()
    await expect(page.get_by_label("Question")).to_have_value("why does the backup fail")


async def test_any_signal_is_drawn_and_a_missing_plugin_is_named(console, engine, client, lane):
    await client.ingest("A heron stood by the weir.", lane=lane)

    async def with_other_signals(route):
        answer = await (await route.fetch()).json()
        answer["srs"][0] |= {"score": -0.2, "explain": {"a_b": 0.5, "c": -1, "d": 0.2, "e": 0.1, "nothing": 0}}
        await route.fulfill(json=answer | {"degraded": ["embed"]})

    page = await console.sign_in(engine)
    await page.route("**/api/v2/gather", with_other_signals)
    await console.show("search", lane=lane, q="heron")
    await page.get_by_text("1 more").click()
    await expect(page.locator(".part")).to_have_text(["c−1.00", "a b+0.50", "d+0.20", "e+0.10"])
    await expect(page.locator(".notice")).to_contain_text("without embed")


async def test_brushing_the_histogram_narrows_the_list_to_whole_days(console, engine, client, lane):
    moments = ["01T00:00", "02T23:59", "03T00:00", "05T23:59:59", "06T00:00", "20T12:00"]
    records = [{"content": f"note {n}", "occurred_at": f"2026-10-{at}-07:00"} for n, at in enumerate(moments)]
    await client.ingest_batch([each | {"lane": lane} for each in [*records, {"content": "undated"}]])
    page = await console.sign_in(engine)
    await console.show("timeline", lane=lane, by="said", end="2027-01-01")
    await expect(page.locator(".summary")).to_contain_text("1 undated record")
    bars = page.locator(".bar")
    await expect(bars).to_have_count(79)  # of six hours
    await bars.nth(19).drag_to(bars.nth(8))
    await expect(page.locator(".entry-link")).to_have_text(["note 3", "note 2"])

    await page.get_by_role("application").press("Escape")
    await expect(page.locator(".entry-link")).to_have_count(7)
    await expect(page.get_by_role("application")).to_be_focused()
    for key in ("Home", *["Shift+ArrowRight"] * 7):
        await page.keyboard.press(key)
    await expect(page.locator("output")).to_contain_text("2 records")
    await page.keyboard.press("Enter")
    await expect(page.locator(".entry-link")).to_have_text(["note 1", "note 0"])


async def test_a_bar_of_one_day_holds_that_day_and_not_the_next(console, engine, client, lane):
    moments = ["09-01T12:00", "10-30T23:59", "10-31T00:00"]
    await client.ingest_batch([{"content": at, "occurred_at": f"2026-{at}-07:00", "lane": lane} for at in moments])
    page = await console.sign_in(engine)
    await console.show("timeline", lane=lane, by="said")
    await page.locator(".bar").nth(-2).click()
    await expect(page.locator(".entry-link")).to_have_text(["10-30T23:59"])
    await expect(page.locator(".clears")).to_have_text("Oct 30, 2026")


async def test_a_long_list_is_paged(console, engine, client, lane):
    await client.ingest_batch([{"content": f"entry {n}", "lane": lane} for n in range(25)])
    page = await console.sign_in(engine)
    await page.get_by_label("Lane").select_option(lane)
    await page.get_by_role("button", name="Show more").click()
    await expect(page.locator(".entry-link")).to_have_text([f"entry {n}" for n in reversed(range(25))])


async def test_a_record_shows_its_versions_tags_dates_and_states(console, engine, client, lane):
    fields = {"lane": lane, "key": "geese", "wait": "searchable"}
    await client.ingest("The geese left on 4 October 2026.", properties=["state:rough guess"], **fields)
    written = await client.ingest("The geese left on 5 October 2026.", properties=['state:"seen" twice'], **fields)
    page = await console.sign_in(engine)
    await console.show("record", id=written.sr_id)
    await expect(page.locator(".versions del")).to_have_text(["4", "state:rough guess"])
    await expect(page.locator(".versions ins")).to_have_text(["5", 'state:"seen" twice'])
    await expect(page.get_by_role("link", name="goose", exact=True)).to_be_visible()
    await expect(page.get_by_role("link", name="Oct 5, 2026")).to_be_visible()
    await expect(page.locator(".badge")).to_have_text(["done"] * 7)
    await page.locator("a.chip", has_text="twice").first.click()
    await expect(page.locator(".summary h2")).to_have_text("1 record")

    await client.call("e_system", action="delete", sr_ids=[written.sr_id])
    await console.show("record", id=written.sr_id)
    await expect(page.locator(".notice")).to_contain_text("deleted")
    await console.show("record", id="sr_" + "0" * 32)
    await expect(page.get_by_role("alert")).to_contain_text("Not found")


async def linked_entities(client, predicate="feeds", label="main"):
    prefix = f"t{secrets.token_hex(4)}.ops.plant.water"
    pump, tank, valve, gauge = (f"{prefix}.{name}" for name in ("pump.p1", "tank.t1", "valve.v1", "gauge.g1"))
    for subject, target in ((pump, tank), (tank, valve), (gauge, pump)):
        triples = [{"predicate": predicate, "object": target}, {"predicate": "label", "object": label}]
        await client.call("e_entity", action="merge", id=subject, triples=triples)
    return prefix, pump


async def test_a_neighbourhood_is_drawn_and_can_be_walked(console, engine, client):
    prefix, pump = await linked_entities(client)
    page = await console.sign_in(engine)
    await console.show("entities", prefix=prefix)
    await page.get_by_role("link", name=pump).click()
    await page.get_by_label("Leave out containers").check()
    await expect(page.locator(".graph a")).to_have_count(2)
    await page.get_by_label("Depth").select_option("2")
    await expect(page.locator(".graph .edge")).to_have_count(3)
    names = ["gauge.g1", "pump.p1", "tank.t1", "valve.v1"]
    lefts = [(await page.locator(".graph").get_by_text(name, exact=True).bounding_box())["x"] for name in names]
    assert lefts == sorted(set(lefts))
    await page.locator(".graph a", has_text="tank.t1").press("Enter")
    await expect(page.locator(".centre")).to_have_text("tank.t1")


async def test_markup_shows_as_text_in_every_view(console, engine, client, lane):
    lane += MARKUP
    fields = {"lane": lane, "key": MARKUP, "thread": MARKUP, "properties": [f"{MARKUP}:{MARKUP}"]}
    written = await client.ingest(f"first {MARKUP}", **fields)
    await client.call("e_update", sr_id=written.sr_id, content=f"{MARKUP} second", note=MARKUP)
    _, pump = await linked_entities(client, MARKUP, MARKUP)
    page = await console.sign_in(engine)
    views = [
        ("search", {"q": MARKUP}, [".entry:has(.score) .entry-link", ".chip", "#lane option:checked"]),
        ("timeline", {"thread": MARKUP}, [".entry-link", ".about .chip"]),
        ("record", {"id": written.sr_id}, ["h1", ".content", ".versions .content", ".versions", ".facts"]),
        ("entities", {"id": pump}, [".graph", ".facts dt", ".facts dd:has-text('bold')"]),
    ]
    for view, params, places in views:
        await console.show(view, lane=lane, **params)
        for place in places:
            await expect(page.locator(place, has_text=MARKUP).first).to_be_attached()
        await expect(page.locator(".planted, main img, body script")).to_have_count(0)


async def test_markup_in_a_file_name_shows_as_text(console, engine, lane, tmp_path):
    name = '<img src=x onerror="alert(1)"><b class=planted>.md'
    (tmp_path / name).write_text("The sluice was oiled.")
    done = engine.cli("ingest", tmp_path / name, "--lane", lane, "--wait")
    assert done.returncode == 0, done.stderr
    page = await console.sign_in(engine)
    await console.show("search", lane=lane, q="sluice")
    await page.locator(".entry:has(.score) .entry-link").click()
    await expect(page.locator("h1")).to_contain_text(name)
    await expect(page.locator(".planted, main img")).to_have_count(0)


async def test_nothing_overflows_a_narrow_screen(console, engine, client, lane):
    long = "w" * 150
    written = await client.ingest(long * 5, lane=lane + long, key=long, properties=[f"{long}:{long}"], thread=long)
    _, pump = await linked_entities(client, long, long)
    page = await console.sign_in(engine)
    await page.set_viewport_size({"width": 340, "height": 700})
    views = {"search": ".entry", "timeline": ".summary", "record": ".badge", "entities": ".graph", "pipeline": ".stage"}
    for view, drawn in views.items():
        await console.show(view, lane=lane + long, q=long * 5, id=pump if view == "entities" else written.sr_id)
        await expect(page.locator(drawn).first).to_be_visible()
        assert await page.locator("html").evaluate("root => root.scrollWidth <= root.clientWidth"), view


async def test_the_theme_follows_the_system_until_one_is_chosen(console, engine):
    page = await console.sign_in(engine)
    light, dark = re.compile(r"rgb\(2\d\d,"), re.compile(r"rgb\(\d\d,")
    await expect(page.locator("html")).to_have_css("background-color", light)
    await page.emulate_media(color_scheme="dark")
    await expect(page.locator("html")).to_have_css("background-color", dark)
    await page.get_by_role("button", name="Theme").click()
    await page.reload()
    await expect(page.locator("html")).to_have_css("background-color", light)
