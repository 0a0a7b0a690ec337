from urllib.parse import urlencode

import pytest
from playwright.async_api import expect

from tests.support.browsers import chromium

expect.set_options(timeout=30_000)


class Console:
    """One tab. `complaints` gathers script errors, policy violations, dialogs, and requests to anywhere else."""

    def __init__(self, page):
        self.page, self.url, self.complaints = page, None, []
        page.on("pageerror", lambda error: self.complaints.append(str(error)))
        page.on("console", lambda line: "Failed to load resource" in line.text or self.complaints.append(line.text))
        page.on("dialog", lambda dialog: self.complaints.append(dialog.message))
        page.on("request", lambda request: self._note(request.url))

    def _note(self, url):
        if not url.startswith(("file:", f"{self.url}/")):
            self.complaints.append(url)

    async def sign_in(self, engine, key=None):
        self.url = engine.url
        await self.page.goto(f"{engine.url}/#key={key or engine.token}")
        await expect(self.page.get_by_role("navigation")).to_be_visible()
        return self.page

    async def show(self, view, **params):
        await self.page.goto(f"{self.url}/#/{view}?{urlencode(params)}")


@pytest.fixture
async def console():
    async with chromium() as browser:
        tab = Console(await browser.new_page(timezone_id="America/Los_Angeles", locale="en-US"))
        yield tab
        assert tab.complaints == []
