"""Returns the text's words, each lemmatized and labelled with its WordNet category."""

import re

from aiohttp import web

from millpond.config.plugins import Plugin
from millpond.passages import cut, passage_ends
from millpond.wire.plugins import Extract, Extracted, Urgency
from millpond.words import fold
from millpond_plugins.host import Turns, plugin_application
from millpond_plugins.wordnet.lemmas import Lemmatizer

_WORD = re.compile(r"\b[^\W\d_]{2,40}\b(?!['’]t\b)")
_PIECE_CHARS = 8192


def application(_plugin: Plugin) -> web.Application:
    lemmatizer = Lemmatizer()

    async def extract(items: list[Extract], _urgency: Urgency) -> list[Extracted]:
        results, turns = [], Turns()
        for item in items:
            found = {}
            for piece in cut(item.text, passage_ends(item.text, _PIECE_CHARS)):
                found.update({each.value: each for each in map(lemmatizer.read, _WORD.findall(fold(piece))) if each})
                await turns.after(piece)
            results.append(Extracted(list(found.values())))
        return results

    return plugin_application(Extract, extract)
