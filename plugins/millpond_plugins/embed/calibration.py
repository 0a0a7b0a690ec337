"""Shows what values a model works with, by running it in float32 on a fixed sample of text."""

import random
from typing import Any

import numpy as np
from tokenizers import Truncation

from millpond_plugins.embed.batches import batches_by_length, packed
from millpond_plugins.embed.graph import Array, Graph
from millpond_plugins.embed.session import open_session

_WORDS = "embeddings.word_embeddings.weight"
_SAMPLE = (
    "",
    "ok",
    "Who repaired the boiler?",
    "how long do lentils take to cook",
    "Ha, no way!! I can't believe you forgot the tickets again :) Call me when you're home, we'll sort it out.",
    "My sister moved to the coast last spring. She misses her friends, but she loves swimming before work.",
    "The council voted on Tuesday to close the old bridge, after engineers found cracks in two of its piers. "
    "Traffic will be sent through the town centre until 2031, and shop owners fear for their trade.",
    "Samples were dried at 60 °C for 48 h; nitrogen uptake rose with soil pH (r = 0.71, p < 0.001, n = 212).",
    "INVOICE #40-1187 | 2024-03-09 14:05:33 | 3 x $19.99 | VAT 20% | TOTAL DUE: $71.96 | billing@example.com",
    "def mean(rows):\n    return sum(r['value'] for r in rows) / max(len(rows), 1)  # TODO: skip None",
    '<a href="https://example.org/a?b=1&c=2">{"id": 7, "tags": [null, true]}</a> SELECT * FROM t WHERE x >= 0;',
    "Der Zug nach Köln fällt heute aus. Nous avons déjà payé le loyer. ¿Dónde están las llaves del coche?",
    "Завтра будет дождь, возьми зонт. Το κατάστημα κλείνει νωρίς. وصلت الرسالة صباح اليوم. बाज़ार आज बंद है।",
    "图书馆周末不开门。駅の前で待っています。회의는 세 시에 시작합니다. อาหารอร่อยมาก 🙂🎉",
    "no no no no no no no no ........ 0 0 0 0 0 0 0 0 -------- ????",
)
_RANDOM_LENGTHS = (1, 1, 2, 2, 4, 4, 8, 8, 16, 16, 32, 32, 64, 64, 128, 250)
"""Tokens drawn from the whole vocabulary reach what no short sample of writing does."""


def activations(weights: dict[str, Array], config: dict[str, Any], tokenizer: Any, *, cross: bool) -> dict[str, Array]:
    """For each of `Graph.taps`, a row for each token of the sample."""
    table = weights[_WORDS]
    texts = _texts(tokenizer, len(table), config["max_position_embeddings"] - 2, cross=cross)
    # A multilingual model's table of words would take seconds to copy into the graph.
    used = np.unique([token for ids, _ in texts for token in ids])
    graph = Graph(weights | {_WORDS: table[used]}, config)
    graph.states()
    tensors = list(dict.fromkeys(graph.taps.values()))
    session = open_session(graph.serialized(*tensors))
    segmented = cross and config.get("type_vocab_size", 1) > 1
    runs = []
    for batch in batches_by_length([len(ids) for ids, _ in texts]):
        inputs = packed([texts[index][0] for index in batch], [texts[index][1] for index in batch if segmented])
        runs.append(session.run(tensors, inputs | {"ids": used.searchsorted(inputs["ids"])}))
    seen = {tensor: np.concatenate(parts) for tensor, *parts in zip(tensors, *runs, strict=True)}
    return {name: seen[tensor] for name, tensor in graph.taps.items()}


def _texts(tokenizer: Any, vocabulary: int, longest: int, *, cross: bool) -> list[tuple[list[int], list[int]]]:
    """The ids and segments of each text. A cross-encoder gets pairs, of which every other one matches."""
    encodings = [
        tokenizer.encode(
            (text[:24] if index % 2 else _SAMPLE[2], text) if cross else text, truncation=Truncation(longest)
        )
        for index, text in enumerate(_SAMPLE)
    ]
    texts = [(list(each.ids), list(each.type_ids)) for each in encodings]
    chance, (ids, segments) = random.Random(0), texts[0]
    for length in _RANDOM_LENGTHS:
        drawn = [int(chance.random() * vocabulary) for _ in range(min(length, longest - len(ids)))]
        texts.append((ids[:-1] + drawn + ids[-1:], segments + segments[-1:] * len(drawn)))
    return texts
