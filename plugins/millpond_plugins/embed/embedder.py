"""Texts to vectors, as sentence-transformers would make them, in chunks so that none of a long text is left out."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray
from tokenizers import Encoding, Truncation

from millpond.errors import SetupError
from millpond.passages import cut, sentence_ends
from millpond.wire.plugins import Embed, Embedded, Urgency
from millpond_plugins.embed.batches import batches_by_length
from millpond_plugins.embed.files import ModelFiles
from millpond_plugins.embed.network import Network
from millpond_plugins.embed.workers import Workers

CHUNK_TOKENS = 128
_SENTENCE_CHARS = 400
# Vectors are scaled to unit length, so a sum serves for either mean.
_POOLINGS: dict[str, Callable[[NDArray[np.float32]], NDArray[np.float32]]] = {
    "mean_tokens": np.add.reduce,
    "mean_sqrt_len_tokens": np.add.reduce,
    "max_tokens": np.maximum.reduce,
    "cls_token": lambda states: states[0],
}
_QUICK_TOKENS = 64
_EXPRESS_CHARS = 16_384
"""More than this is bulk work, whichever way it came."""
# Families that are trained with prefixes and do not say so in their files.
_KNOWN_PREFIXES = {
    r"\be5-(small|base|large)": ("query: ", "passage: "),
    r"\bbge-(small|base|large)-en": ("Represent this sentence for searching relevant passages: ", ""),
}

type _Key = tuple[int, ...]


class Embedder:
    def __init__(self, name: str) -> None:
        files = ModelFiles(name)
        self.name = name
        self.network = Network(files, cross=False)
        self._pool = _POOLINGS[_pooling(files)]
        self._prefixes = dict(zip(("question", "passage"), _prefixes(files), strict=True))
        trained = files.settings("sentence_bert_config.json").get("max_seq_length") or self.network.max_tokens
        self._limit = min(trained, self.network.max_tokens)

    async def embed(self, items: Sequence[Embed], workers: Workers, urgency: Urgency) -> list[Embedded]:
        """A chunk that comes several times in `items` is encoded once. Nothing is kept from one call to the next."""
        chars = sum(len(item.text) for item in items)
        urgency = "main" if urgency == "express" and chars > _EXPRESS_CHARS else urgency
        plan = partial(self._planned, items)
        chunked, batches = plan() if chars < 1024 else (await workers.run([plan], urgency))[0]
        jobs = [partial(self.vectors, list(batch.values())) for batch in batches]
        # A short question takes less time here than it would to hand over to a thread.
        quick = urgency == "question" and sum(len(key) for batch in batches for key in batch) <= _QUICK_TOKENS
        rows: dict[_Key, bytes] = {}
        for batch, vectors in zip(
            batches, [job() for job in jobs] if quick else await workers.run(jobs, urgency), strict=True
        ):
            rows.update(zip(batch, map(np.ndarray.tobytes, vectors), strict=True))
        return [Embedded(ends, b"".join([rows[key] for key in keys]), self.name) for ends, keys in chunked]

    def vectors(self, encodings: Sequence[Encoding]) -> NDArray[np.float16]:
        states = self.network.run(encodings)
        bounds = pairwise(accumulate(map(len, encodings), initial=0))
        pooled = np.array([self._pool(states[start:end]) for start, end in bounds])
        unit: NDArray[np.float16] = (pooled / np.sqrt((pooled * pooled).sum(axis=1, keepdims=True) + 1e-12)).astype(
            "<f2"
        )
        return unit

    def _planned(self, items: Sequence[Embed]) -> tuple[list[tuple[list[int], list[_Key]]], list[dict[_Key, Encoding]]]:
        """The ends and keys of each item's chunks, and the distinct chunks in batches."""
        chunked = []
        distinct: dict[_Key, Encoding] = {}
        for ends, encodings in self._chunked(items):
            keys = [tuple(each.ids) for each in encodings]
            distinct.update(zip(keys, encodings, strict=True))
            chunked.append((ends, keys))
        keys = list(distinct)
        batches = batches_by_length([len(key) for key in keys])
        return chunked, [{keys[index]: distinct[keys[index]] for index in batch} for batch in batches]

    def _chunked(self, items: Sequence[Embed]) -> list[tuple[list[int], list[Encoding]]]:
        tokenizer, chunked = self.network.tokenizer, []
        for item in items:
            prefix = self._prefixes[item.kind] if item.prefix is None else item.prefix
            size = min(CHUNK_TOKENS, self._limit)
            if len(item.text) < 16 * size and len(whole := tokenizer.encode(prefix + item.text)) <= size:
                chunked.append(([len(item.text)], [whole]))
                continue
            ends = self._chunk_ends(item.text, size - len(tokenizer.encode(prefix)))
            limit = Truncation(self._limit)
            chunked.append((ends, [tokenizer.encode(prefix + text, truncation=limit) for text in cut(item.text, ends)]))
        return chunked

    def _sentences(self, text: str, room: int, longest: int) -> list[tuple[int, int]]:
        """The characters and tokens of each sentence, cut further where it would not fit a chunk."""
        sentences = []
        for sentence in cut(text, list(sentence_ends(text, longest))):
            tokens = len(self.network.tokenizer.encode(sentence, add_special_tokens=False))
            fits = tokens <= room or len(sentence) == 1
            sentences += (
                [(len(sentence), tokens)] if fits else self._sentences(sentence, room, (len(sentence) + 1) // 2)
            )
        return sentences

    def _chunk_ends(self, text: str, room: int) -> list[int]:
        """Whole sentences, in chunks of about equal size, so that no short scrap is left over at the end."""
        sentences = self._sentences(text, room, _SENTENCE_CHARS)
        total = sum(tokens for _, tokens in sentences)
        even = total / max(1, -(-total // room))
        ends, used = [], 0
        for start, (_, tokens) in zip(
            accumulate((chars for chars, _ in sentences), initial=0), sentences, strict=False
        ):
            if used and (used + tokens > room or used >= even) and tokens:
                ends.append(start)
                used = 0
            used += tokens
        return [*ends, len(text)]


def _pooling(files: ModelFiles) -> str:
    modules = {each["type"].rpartition(".")[2]: each["path"] for each in files.settings("modules.json")}
    options = files.settings(f"{modules.get('Pooling', '1_Pooling')}/config.json")
    named = {"mean": "mean_tokens", "cls": "cls_token", "max": "max_tokens"}.get(
        mode := options.get("pooling_mode"), mode
    )
    chosen = [
        name.removeprefix("pooling_mode_") for name, on in options.items() if name.startswith("pooling_mode_") and on
    ]
    chosen = [named] if named else chosen or ["mean_tokens"]
    if modules.keys() - {"Transformer", "Pooling", "Normalize"} or len(chosen) > 1 or chosen[0] not in _POOLINGS:
        raise SetupError(f"the model {files.name} has a layer or a pooling that the encoder lacks; choose another")
    return str(chosen[0])


def _prefixes(files: ModelFiles) -> tuple[str, str]:
    prompts = files.settings("config_sentence_transformers.json").get("prompts") or {}
    if any(prompts.values()):
        return prompts.get("query", ""), prompts.get("document") or prompts.get("passage", "")
    names = f"{files.name} {files.config.get('_name_or_path', '')}".lower()
    return next((prefixes for pattern, prefixes in _KNOWN_PREFIXES.items() if re.search(pattern, names)), ("", ""))
