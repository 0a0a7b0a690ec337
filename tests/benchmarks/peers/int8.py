"""The encoder of the tuned peers: the hub's int8 ONNX export of the model, on batches sorted by length."""

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

EXPORTS = "Xenova/all-MiniLM-L6-v2"
MAX_TOKENS = 256
TOKENS_PER_BATCH = 256


def int8_encoder(model):
    session = onnxruntime.InferenceSession(hf_hub_download(EXPORTS, "onnx/model_quantized.onnx"))
    tokenizer = Tokenizer.from_file(hf_hub_download(model, "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(MAX_TOKENS)

    def encode(texts):
        ids = [each.ids for each in tokenizer.encode_batch(texts)]
        order, vectors = sorted(range(len(ids)), key=lambda at: -len(ids[at])), [None] * len(ids)
        while order:
            width = len(ids[order[0]])
            batch, order = order[: max(1, TOKENS_PER_BATCH // width)], order[max(1, TOKENS_PER_BATCH // width) :]
            padded = np.array([ids[at] + [0] * (width - len(ids[at])) for at in batch])
            mask = (padded > 0).astype(np.int64)
            states = session.run(None, {"input_ids": padded, "attention_mask": mask, "token_type_ids": 0 * mask})[0]
            for at, pooled in zip(batch, (states * mask[:, :, None].astype(np.float32)).sum(axis=1), strict=True):
                vectors[at] = pooled / np.linalg.norm(pooled)
        return vectors

    return encode
