"""What the parts of configuration files have in common."""

from msgspec import Struct


class Section(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A part of a configuration file. An unknown field is refused."""
