"""Texts to vectors, as sentence-transformers would make them, in chunks so that none of a long text is left out."""

import re
from collections.abc import Sequence
from functools import partial
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray
from tokenizers import Encoding, Truncation

from millpond.errors import SetupError
from millpond.passages import cut, sentence_ends
from millpond.wire.plugins import Embed, Embedded, Urgency
from millpond_plugins.embed.files import ModelFiles
from millpond_plugins.embed.network import Network, batches_by_length
from millpond_plugins.embed.workers import Workers

CHUNK_TOKENS = 128
_SENTENCE_CHARS = 400
_POOLINGS = ("mean_tokens", "cls_token", "max_tokens", "mean_sqrt_len_tokens")
_QUICK_TOKENS = 64
# Families that are trained with prefixes and do not say so in their files.
_KNOWN_PREFIXES = {
    r"\be5-(small|base|large)": ("query: ", "passage: "),
    r"\bbge-(small|base|large)-en": ("Represent this sentence for searching relevant passages: ", ""),
}


class Embedder:
    def __init__(self, name: str) -> None:
        files = ModelFiles(name)
        self.name = name
        self.network = Network(files, cross=False)
        self._pooling = _pooling(files)
        self._prefixes = dict(zip(("question", "passage"), _prefixes(files), strict=True))
        trained = files.settings("sentence_bert_config.json").get("max_seq_length") or self.network.max_tokens
        self._limit = min(trained, self.network.max_tokens)

    async def embed(self, items: Sequence[Embed], workers: Workers, urgency: Urgency) -> list[Embedded]:
        small = sum(len(item.text) for item in items) < 1024
        chunked = self._chunked(items) if small else (await workers.run([partial(self._chunked, items)], urgency))[0]
        encodings = [encoding for _, chunks in chunked for encoding in chunks]
        batches = list(batches_by_length(encodings))
        jobs = [partial(self.vectors, [encodings[index] for index in batch]) for batch in batches]
        # A short question takes less time here than it would to hand over to a thread.
        quick = urgency == "question" and sum(map(len, encodings)) <= _QUICK_TOKENS
        rows = [b""] * len(encodings)
        for batch, vectors in zip(
            batches, [job() for job in jobs] if quick else await workers.run(jobs, urgency), strict=True
        ):
            for index, vector in zip(batch, vectors, strict=True):
                rows[index] = vector.tobytes()
        each = iter(rows)
        return [Embedded(ends, b"".join([next(each) for _ in ends]), self.name) for ends, _ in chunked]

    def vectors(self, encodings: Sequence[Encoding]) -> NDArray[np.float16]:
        states, lengths = self.network.run(encodings)
        real = np.arange(states.shape[1]) < lengths[:, None]
        if self._pooling == "cls_token":
            pooled = states[:, 0]
        elif self._pooling == "max_tokens":
            pooled = np.where(real[:, :, None], states, -np.inf).max(axis=1)
        else:
            pooled = (real[:, None, :].astype(np.float32) @ states)[:, 0]
        unit: NDArray[np.float16] = (pooled / np.sqrt((pooled * pooled).sum(axis=1, keepdims=True) + 1e-12)).astype(
            "<f2"
        )
        return unit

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
