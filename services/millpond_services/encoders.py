"""Gets vectors from the profile's encoder, by Millpond's protocol or from an OpenAI-compatible endpoint."""

import numpy as np
from numpy.typing import NDArray

from millpond.config.plugins import Encoding
from millpond.wire.plugins import Embed, Embedded, Urgency
from millpond_services import openai_embeddings
from millpond_services.plugin_calls import PluginClient, PluginFault
from millpond_services.vector_rows import to_unit


async def embed_passages(
    client: PluginClient, encoding: Encoding, texts: list[str], urgency: Urgency
) -> list[Embedded | PluginFault]:
    requests = [Embed(text, "passage", encoding.model, encoding.passage_prefix) for text in texts]
    if client.plugin.api == "openai":
        return await openai_embeddings.embed_passages(client, requests, urgency)
    answers = await client.call(requests, Embedded, urgency)
    malformed = PluginFault("failed", f"{client.name} did not answer one vector of the model asked for each chunk")
    return [each if isinstance(each, PluginFault) or _fits(client, encoding, each) else malformed for each in answers]


async def embed_question(client: PluginClient, encoding: Encoding, text: str) -> NDArray[np.float32] | None:
    request = Embed(text, "question", encoding.model, encoding.question_prefix)
    if client.plugin.api == "openai":
        answer = await openai_embeddings.embed_question(client, request)
    else:
        answer = await client.ask(request, Embedded)
    if answer is None or not _fits(client, encoding, answer):
        return None
    chunks = np.frombuffer(answer.vectors, "<f2").reshape(len(answer.ends), -1).astype(np.float32)
    return np.ravel(chunks if len(chunks) == 1 else to_unit(chunks.sum(axis=0, keepdims=True)))


def _fits(client: PluginClient, encoding: Encoding, answer: Embedded) -> bool:
    """An encoder that does not name its model is taken to run the configured one, and no other."""
    whole = bool(answer.ends and answer.vectors) and len(answer.vectors) % (2 * len(answer.ends)) == 0
    return whole and (answer.model or client.plugin.model) == encoding.model
