"""A cross-encoder: how well each text answers a question."""

from functools import partial

from tokenizers import Truncation

from millpond.errors import too_large
from millpond.wire.plugins import Rerank, Reranked
from millpond_plugins.embed.batches import batches_by_length
from millpond_plugins.embed.files import ModelFiles
from millpond_plugins.embed.network import Network
from millpond_plugins.embed.workers import Workers

MOST_TEXTS = 100
_PAIR_TOKENS = 256


class Reranker:
    def __init__(self, name: str) -> None:
        self.network = Network(ModelFiles(name), cross=True)

    async def rerank(self, request: Rerank, workers: Workers) -> Reranked:
        if len(request.texts) > MOST_TEXTS:
            raise too_large(f"`texts` holds more than {MOST_TEXTS}; send fewer")
        limit = Truncation(min(_PAIR_TOKENS, self.network.max_tokens))
        pairs = [self.network.tokenizer.encode((request.query, text), truncation=limit) for text in request.texts]
        batches = list(batches_by_length([len(pair) for pair in pairs]))
        jobs = [partial(self.network.run, [pairs[index] for index in batch]) for batch in batches]
        scores = [0.0] * len(pairs)
        for batch, logits in zip(batches, await workers.run(jobs, "question"), strict=True):
            for index, logit in zip(batch, logits[:, -1].tolist(), strict=True):
                scores[index] = logit
        return Reranked(scores)
