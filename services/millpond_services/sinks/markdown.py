"""`markdown`: mirrors a lane as a folder with one Markdown file for each record.

An event only says which record to look at, so repeats and reordering do no harm. Files are named by id: nothing that a
user wrote becomes part of a path, and no other file in the folder is touched.
"""

import asyncio
import re
from pathlib import Path

import yaml

from millpond import discovery, limits
from millpond.config.sources import Text, check_path
from millpond.errors import invalid
from millpond.wire.audit import Event
from millpond.wire.common import DEFAULT_LANE, Entry, Lane
from millpond_services.sinks.base import MIRROR_MARKER, Reach, Sink

_FORMAT = 1
_MIRRORED = re.compile(r"sr_[0-9a-f]{32}")
_FRONT_MATTER = ("sr_id", "key", "version", "source_type", "uri", "thread", "occurred_at", "ingested_at", "properties")


class MarkdownMirror(Sink, frozen=True, kw_only=True):
    path: Text
    lane: Lane = DEFAULT_LANE

    def __post_init__(self) -> None:
        super().__post_init__()
        check_path(self.path)

    def wants(self, event: Event) -> bool:
        return super().wants(event) and event.sr_id is not None

    async def start(self, reach: Reach) -> None:
        """The feed does not go back for ever, so a new mirror starts from the lane itself."""
        folder, complete = check_path(self.path), f"{_FORMAT} {self.lane}"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        marker = folder / MIRROR_MARKER
        marker.touch()
        if (found := marker.read_text("utf-8")) == complete:
            return
        if found:
            raise invalid(f"{folder} mirrors another lane; choose another `path`, or remove its {MIRROR_MARKER}")
        await self._mirror([each.stem for each in folder.glob("sr_*.md") if _MIRRORED.fullmatch(each.stem)], reach)
        cursor = None
        while True:
            page = await reach.client.timeline(
                action="list", lane=self.lane, order_by="ingest_time_asc", page_size=limits.PAGE_SIZE, cursor=cursor
            )
            await self._mirror([entry.sr_id for entry in page.srs], reach)
            if not (cursor := page.next_cursor):
                break
        discovery.write_private(marker, complete)

    async def deliver(self, events: list[Event], reach: Reach) -> None:
        if not (check_path(self.path) / MIRROR_MARKER).exists():
            await self.start(reach)
        await self._mirror(list({event.sr_id: None for event in events if event.sr_id}), reach)

    async def _mirror(self, sr_ids: list[str], reach: Reach) -> None:
        folder, gone = check_path(self.path), set(sr_ids)
        async for entry in reach.records(self.lane, sr_ids):
            gone.discard(entry.sr_id)
            await asyncio.to_thread(_write, folder / f"{entry.sr_id}.md", entry)
        for sr_id in gone:
            (folder / f"{sr_id}.md").unlink(missing_ok=True)


def _write(path: Path, entry: Entry) -> None:
    fields = {
        name: value for name in (*_FRONT_MATTER, "superseded_by") if (value := getattr(entry, name)) or value == 0
    }
    # Quoted and unfolded, no value can put a line of its own into the front matter.
    front = yaml.dump(fields, Dumper=_OneLine, allow_unicode=True, sort_keys=False, width=2**20)
    text = f"---\n{front}---\n\n{entry.content}\n"
    if not path.exists() or path.read_bytes() != text.encode():
        discovery.write_private(path, text)


class _OneLine(yaml.SafeDumper):
    def represent_scalar(self, tag: str, value: str, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, style if value.isprintable() else '"')
