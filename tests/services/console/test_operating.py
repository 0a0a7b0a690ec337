"""Keys, the live pipeline and repair, in Chromium."""

import re

import pytest
from playwright.async_api import expect

from tests.support.engines import Engine, profile
from tests.support.fake_plugins import FakePlugin, one_tag

pytestmark = pytest.mark.slow


async def test_a_key_is_asked_for_until_one_is_accepted_and_again_once_it_is_revoked(console, engine, client):
    made = await client.call("e_key", action="create", access="read")
    page, console.url = console.page, engine.url
    await page.goto(f"{engine.url}/console/")
    for secret, shown in (("wrong", "alert"), (f" {made['key']} ", "navigation")):
        await page.get_by_label("Key").fill(secret)
        await page.keyboard.press("Enter")
        await expect(page.get_by_role(shown)).to_be_visible()
    await client.call("e_key", action="revoke", key_id=made["key_id"])
    await page.get_by_role("link", name="Timeline").click()
    await expect(page.get_by_role("alert")).to_contain_text("revoked")
    assert await page.evaluate("sessionStorage.length") == 0


async def test_a_read_key_for_one_lane_sees_that_lane_alone(console, engine, client, lane):
    key = (await client.call("e_key", action="create", access="read", lanes=[lane]))["key"]
    other = await client.ingest("Theirs.", lane=f"{lane}-other")
    page = await console.sign_in(engine, key)
    await expect(page.get_by_text("Nothing in this lane yet")).to_be_visible()
    assert key not in page.url

    await client.ingest("Ours.", lane=lane)
    await page.get_by_role("link", name="Timeline").click()
    await expect(page.locator("#lane option")).to_have_text([f"{lane} (1)", "Another…"])
    await page.get_by_role("link", name="Ours.").click()
    await expect(page.locator(".versions")).to_contain_text("Ours.")
    await console.show("record", id=other.sr_id)
    await expect(page.get_by_role("alert")).to_contain_text("Not found")
    await console.show("entities")
    await expect(page.get_by_role("alert")).to_contain_text("This key cannot see that")
    await console.show("pipeline")
    await expect(page.locator("main")).to_contain_text(re.compile("only its own failures.*Nothing has failed"))


async def test_the_pipeline_shows_work_and_failures_live_retries_them_and_outlasts_a_restart(console, tmp_path):
    with FakePlugin(lambda _: (500, {})) as plugin:
        conf = {"plugins": {"plugins": {"mine": plugin.entry(retries=0)}}, "profiles": profile("plugin_mine")}
        with Engine(tmp_path, **conf) as engine:
            page = await console.sign_in(engine)
            await console.show("pipeline")
            await expect(page.get_by_text("Nothing has failed")).to_be_visible()
            stage = page.locator("[data-name=plugin_mine]")
            await expect(stage).to_contain_text("done0")
            async with engine.client() as client:
                written = await client.ingest("This will fail.", lane="<b class=planted>")
                reader = (await client.call("e_key", action="create", access="read"))["key"]
            await expect(stage).to_have_attribute("data-flowing", "")
            await expect(stage.locator(".badge")).to_have_text("1 failed")
            await expect(page.locator(".failures .entry")).to_contain_text(f"<b class=planted>{written.sr_id}")

            plugin.answer = one_tag
            for key, outcome in ((reader, "needs a key with admin access"), (engine.token, "Sent 1 item")):
                await console.sign_in(engine, key)
                await expect(page.get_by_text("Latest records")).to_be_visible()
                await console.show("pipeline")
                await page.get_by_role("button", name="Retry", exact=True).click()
                await expect(page.locator("output")).to_contain_text(outcome)
            await expect(stage).to_contain_text("done1")
            await expect(page.get_by_text("Nothing has failed")).to_be_visible()

            engine.stop()
            await expect(page.get_by_role("alert")).to_contain_text("not answering")
            engine.start()
            await expect(page.get_by_role("alert")).to_have_count(0)


async def test_a_failed_capture_is_listed_by_its_file_name_and_can_be_retried(console, tmp_path):
    name = "<b class=planted>.pdf"
    with Engine(tmp_path, profiles=profile()) as engine:
        async with engine.client() as client:
            await client.call("e_capture", source_type="document", uri=(tmp_path / name).as_uri(), payload="%PDF-1.7")
        page = await console.sign_in(engine)
        await console.show("pipeline")
        await expect(page.locator(".failures .entry")).to_contain_text(name)
        await page.get_by_role("button", name="Retry", exact=True).click()
        await expect(page.locator("output")).to_contain_text("Sent 1 item")


async def test_the_command_signs_a_browser_in_without_the_key_on_its_command_line(console, engine, tmp_path):
    browser = tmp_path / "browser"
    browser.write_text(f'#!/bin/sh\necho "$@" > {tmp_path}/arguments\ncp -p "${{1#file://}}" {tmp_path}/page.html\n')
    browser.chmod(0o700)
    done = engine.cli("console", "--url", engine.url, env={"BROWSER": str(browser)})
    assert done.returncode == 0, done.stderr
    assert engine.token not in done.stdout + (tmp_path / "arguments").read_text()
    assert (tmp_path / "page.html").stat().st_mode & 0o077 == 0
    console.url = engine.url
    await console.page.goto((tmp_path / "page.html").as_uri(), wait_until="commit")
    await expect(console.page.get_by_role("navigation")).to_be_visible()
    assert console.page.url == f"{engine.url}/console#/search"
