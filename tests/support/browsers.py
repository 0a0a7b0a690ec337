"""The system's Chromium, driven by Playwright."""

import contextlib
import shutil

from playwright.async_api import async_playwright

_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextlib.asynccontextmanager
async def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    assert program, "Chromium is not installed; run `apt-get install chromium`"
    async with async_playwright() as playwright:
        yield await playwright.chromium.launch(executable_path=program, args=_FLAGS)
