"""Takes the README's picture: a real engine answers a question over sample notes."""

import asyncio
import tempfile
from pathlib import Path
from urllib.parse import urlencode

from tests.support.browsers import chromium
from tests.support.engines import Engine

QUESTION = "why did the nightly backups fail?"
NOTES = [
    ("08-03T09:10", "backups", "decision", "Nightly backups move from the office server to the object store."),
    ("08-19T14:30", "search", "note", "Search got slower after the catalogue import; the index needs a rebuild."),
    ("09-08T08:05", "backups", "incident", "The nightly backup failed on Sunday because the staging disk was full."),
    ("09-09T11:40", "backups", "fix", "Old dumps are now pruned after 14 days, so the disk cannot fill up again."),
    ("09-21T16:00", "billing", "decision", "Invoices go out on the first working day of the month, from October."),
    ("10-05T07:55", "backups", "incident", "Two backups failed last week: the storage credentials had expired."),
    ("10-12T10:20", "backups", "note", "A restore drill is planned for 3 November 2026, from the newest snapshot."),
    ("10-20T13:15", "search", "fix", "The index is rebuilt after every import, and queries are quick again."),
]


async def store_notes(client):
    records = [
        {"content": text, "occurred_at": f"2026-{at}Z", "properties": [f"topic:{topic}", f"kind:{kind}"], "lane": "ops"}
        for at, topic, kind, text in NOTES
    ]
    return await client.ingest_batch(records, wait="searchable")


async def take(engine, path):
    async with engine.client() as client, chromium() as browser:
        await store_notes(client)
        page = await browser.new_page(viewport={"width": 1080, "height": 620}, timezone_id="UTC", locale="en-GB")
        await page.goto(f"{engine.url}/#key={engine.token}")
        await page.wait_for_selector(".entry")
        await page.goto(f"{engine.url}/#/search?{urlencode({'q': QUESTION})}")
        fourth = await page.locator(".entry:has(.score)").nth(3).bounding_box()
        await page.set_viewport_size({"width": 1080, "height": round(fourth["y"] + fourth["height"])})
        await page.screenshot(path=path)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, Engine(folder) as running:
        asyncio.run(take(running, Path(__file__).parents[2] / "docs/console.png"))
