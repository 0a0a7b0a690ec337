"""The encoder's routes: `/invoke` for vectors, `/rerank`, and `/tokenize/invoke` for token counts."""

import asyncio
import sys

from aiohttp import web

from millpond.config.plugins import Plugin
from millpond.errors import SetupError, TryAgain, invalid
from millpond.logs import log
from millpond.wire.plugins import Embed, Embedded, Rerank, Reranked, Tokenize, Tokenized, Urgency
from millpond_plugins.embed.embedder import Embedder
from millpond_plugins.embed.files import is_on_disk
from millpond_plugins.embed.reranker import Reranker
from millpond_plugins.embed.workers import Workers
from millpond_plugins.host import add_route, plugin_application

_KEEP_FORMER_SECONDS = 600


class Encoder:
    def __init__(self, plugin: Plugin) -> None:
        if not plugin.model:
            raise SetupError("plugins.yaml: embed: `model` must name a model or a folder")
        self._plugin = plugin
        self._embedder = Embedder(plugin.model)
        self._workers = Workers()
        self._reranker: Reranker | None = None
        self._other: Embedder | None = None
        self._letting_go: asyncio.TimerHandle | None = None
        self._loading = asyncio.Lock()

    async def embed(self, items: list[Embed], urgency: Urgency) -> list[Embedded]:
        names = {item.model or self._embedder.name for item in items} or {self._embedder.name}
        if len(names) > 1:
            raise invalid("the items of one batch must name one `model`")
        name = names.pop()
        embedder = self._embedder if name == self._embedder.name else await self._former(name)
        return await embedder.embed(items, self._workers, urgency)

    async def _former(self, name: str) -> Embedder:
        """During a change of model, questions need the old one. It is let go once they have stopped."""
        if self._other is None or self._other.name != name:
            async with self._loading:
                if self._other is None or self._other.name != name:
                    try:
                        self._other = await asyncio.to_thread(Embedder, name) if is_on_disk(name) else None
                    except SetupError:
                        self._other = None
        if (other := self._other) is None:
            raise TryAgain("this encoder runs another model")
        if self._letting_go:
            self._letting_go.cancel()
        self._letting_go = asyncio.get_running_loop().call_later(_KEEP_FORMER_SECONDS, setattr, self, "_other", None)
        return other

    async def rerank(self, request: Rerank, _urgency: Urgency) -> Reranked:
        """The cross-encoder is loaded on first use, since most engines never ask for it."""
        async with self._loading:
            try:
                self._reranker = self._reranker or await asyncio.to_thread(Reranker, self._plugin.rerank_model or "")
            except SetupError as error:
                log.warning("reranker_unavailable", reason=str(error))
                raise TryAgain(str(error)) from None
        return await self._reranker.rerank(request, self._workers)

    async def tokenize(self, items: list[Tokenize], _urgency: Urgency) -> list[Tokenized]:
        encode, name = self._embedder.network.tokenizer.encode, self._embedder.name
        return [Tokenized(len(encode(item.text, add_special_tokens=False)), name) for item in items]


def application(plugin: Plugin) -> web.Application:
    # A thread that cuts long texts would otherwise hold up each step of a question for 5 ms.
    sys.setswitchinterval(0.0005)
    encoder = Encoder(plugin)
    app = plugin_application(Embed, encoder.embed)
    add_route(app, "/rerank", Rerank, encoder.rerank)
    app.add_subapp("/tokenize", plugin_application(Tokenize, encoder.tokenize))
    return app
