"""An OpenAI-compatible `/v1/embeddings` endpoint as the encoder. Texts are chunked here, since it does not."""

import numpy as np
from msgspec import Struct

from millpond.passages import cut, passage_ends
from millpond.wire.plugins import Embed, Embedded, Urgency
from millpond_services.plugin_calls import PluginClient, PluginFault
from millpond_services.vector_rows import to_unit

_CHUNK_CHARS = 800
_CHUNKS_PER_CALL = 64
_RATE_LIMITED = 429


class _Request(Struct, frozen=True):
    model: str | None
    input: list[str]


class _Row(Struct, frozen=True):
    index: int
    embedding: list[float]


class _Reply(Struct, frozen=True):
    data: list[_Row]


def _chunks(request: Embed) -> tuple[list[int], list[str]]:
    """Such endpoints refuse blank input, so a blank stretch joins the chunk after it."""
    ends = passage_ends(request.text, _CHUNK_CHARS)
    kept = [(end, text) for end, text in zip(ends, cut(request.text, ends), strict=True) if text.strip()]
    return [*(end for end, _ in kept[:-1]), len(request.text)], [(request.prefix or "") + text for _, text in kept]


def _unit_rows(reply: _Reply, count: int) -> list[bytes] | None:
    rows = [row.embedding for row in sorted(reply.data, key=lambda row: row.index)]
    if len(rows) != count or len({len(row) for row in rows}) != 1 or not rows[0]:
        return None
    return [row.tobytes() for row in to_unit(np.array(rows, np.float32)).astype("<f2")]


async def embed_question(client: PluginClient, request: Embed) -> Embedded | None:
    ends, texts = _chunks(request)
    reply = await client.ask(_Request(request.model, texts), _Reply)
    rows = _unit_rows(reply, len(texts)) if reply else None
    return Embedded(ends, b"".join(rows), request.model) if rows else None


async def embed_passages(client: PluginClient, requests: list[Embed], urgency: Urgency) -> list[Embedded | PluginFault]:
    chunked = [_chunks(request) for request in requests]
    rows = await _rows(client, requests[0].model, [text for _, texts in chunked for text in texts], urgency)
    if not isinstance(rows, PluginFault):
        each = iter(rows)
        return [Embedded(ends, b"".join([next(each) for _ in ends]), requests[0].model) for ends, _ in chunked]
    if len(requests) == 1 or rows.kind == "down":
        return [rows] * len(requests)
    halves = requests[: len(requests) // 2], requests[len(requests) // 2 :]
    return [answer for half in halves for answer in await embed_passages(client, half, urgency)]


async def _rows(
    client: PluginClient, model: str | None, texts: list[str], urgency: Urgency
) -> list[bytes] | PluginFault:
    calls = [_Request(model, texts[at : at + _CHUNKS_PER_CALL]) for at in range(0, len(texts), _CHUNKS_PER_CALL)]
    rows: list[bytes] = []
    for call, reply in zip(calls, await client.call(calls, _Reply, urgency), strict=True):
        if isinstance(reply, PluginFault):
            return PluginFault("down", reply.reason) if reply.status == _RATE_LIMITED else reply
        if (some := _unit_rows(reply, len(call.input))) is None:
            return PluginFault("failed", f"{client.name} did not answer one embedding for each input")
        rows += some
    return rows
