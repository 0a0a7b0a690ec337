"""Gets vectors from the profile's encoder."""

import numpy as np
from numpy.typing import NDArray

from millpond.wire.plugins import Embed, Embedded, Urgency
from millpond_services.plugin_calls import PluginClient, PluginFault


async def embed_passages(client: PluginClient, texts: list[str], urgency: Urgency) -> list[Embedded | PluginFault]:
    answers = await client.call([Embed(text, model=client.plugin.model) for text in texts], Embedded, urgency)
    malformed = PluginFault("failed", f"{client.name} did not answer one vector for each chunk")
    return [answer if isinstance(answer, PluginFault) or _is_whole(answer) else malformed for answer in answers]


async def embed_question(client: PluginClient, text: str, model: str | None) -> NDArray[np.float32] | None:
    answer = await client.ask(Embed(text, "question", model), Embedded)
    if answer is None or not _is_whole(answer):
        return None
    chunks = np.frombuffer(answer.vectors, "<f2").reshape(len(answer.ends), -1).astype(np.float32)
    vector: NDArray[np.float32] = chunks.sum(axis=0)
    return vector / max(float(np.linalg.norm(vector)), 1e-9)


def _is_whole(answer: Embedded) -> bool:
    return bool(answer.ends and answer.vectors) and len(answer.vectors) % (2 * len(answer.ends)) == 0
