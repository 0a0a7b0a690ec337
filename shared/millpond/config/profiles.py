"""`profiles.yaml`."""

from millpond.config.section import Section

STORING = ("validate", "persist", "agent_properties")
"""The components that run before a write is answered. Every profile starts with them."""
PLUGIN_PREFIX = "plugin_"


class Profile(Section, frozen=True, kw_only=True):
    ingest: list[str]
    encoder: str = "embed"
    lemmatizer: str | None = "wordnet"
    tokenizer: str | None = "tokenizer"
    date_reader: str | None = None
    timeline: str | None = "timeline_v1"
    """The profile whose `date_reader` applies when this one names none."""
    weights: dict[str, float] = {}

    def plugin_of(self, component: str) -> str | None:
        if component == "embed":
            return self.encoder
        return component.removeprefix(PLUGIN_PREFIX) if component.startswith(PLUGIN_PREFIX) else None
