"""The encoder: vectors, reranking and token counts."""
