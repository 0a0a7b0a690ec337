"""`plugins.yaml`."""

from functools import lru_cache
from typing import Annotated, Literal
from urllib.parse import urljoin

import msgspec
from msgspec import Meta, Struct

from millpond.config.section import Section

Url = Annotated[str, Meta(pattern=r"^https?://[^/\s]+")]


class Plugin(Section, frozen=True, kw_only=True):
    type: Literal["extract", "embed", "tokenize"]
    url: Url
    health_url: Url | None = None
    timeout: Annotated[float, Meta(gt=0)] = 60
    retries: Annotated[int, Meta(ge=0, le=100)] = 0
    optional: bool = False
    json_input: Literal["raw", "leaves"] = "raw"
    version: str | int | float = "1"
    model: str | None = None
    rerank_model: str | None = None
    question_prefix: str | None = None
    passage_prefix: str | None = None
    api: Literal["millpond", "openai"] = "millpond"
    api_key_env: str | None = None

    def route(self, name: str) -> str:
        """The URL of a route beside `url`."""
        return urljoin(self.url, name)

    @property
    def health(self) -> str:
        return self.health_url or self.route("health")


class Encoding(Struct, frozen=True, array_like=True):
    """All that decides what vector a text gets. As text, it is the `embed` component's version."""

    version: str
    model: str | None
    question_prefix: str | None = None
    passage_prefix: str | None = None

    def __str__(self) -> str:
        return msgspec.json.encode(self).decode()

    @staticmethod
    @lru_cache(maxsize=8)
    def of(text: str) -> Encoding:
        return msgspec.json.decode(text, type=Encoding)
