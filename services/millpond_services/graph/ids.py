"""Entity ids, and the hierarchy that their parts imply."""

import re

from millpond.errors import invalid
from millpond.wire.entities import ID_BYTES

LEVELS = ("org", "platform", "domain", "system", "type")
CONTAINER_ENDINGS = {"type": "group", "system": "group.container", "domain": "group.container.level"}
SIBLING = "hierarchy.type.sibling"
DERIVED = {SIBLING, *(f"hierarchy.{level}.{word}" for level in CONTAINER_ENDINGS for word in ("member", "contains"))}

_ID = re.compile(r"(?:[A-Za-z0-9_-]+\.){5}[A-Za-z0-9_-]+")
_ENDINGS = tuple(f".{ending}" for ending in CONTAINER_ENDINGS.values())
_LONGEST_CONTAINER = ID_BYTES + max(map(len, _ENDINGS))


def is_entity_id(value: object) -> bool:
    """The containers of an entity with the longest id have ids that are longer still."""
    if not isinstance(value, str) or len(value) > _LONGEST_CONTAINER:
        return False
    return _ID.fullmatch(value) is not None and (len(value) <= ID_BYTES or names_container(value))


def check_id(text: str, field: str = "id") -> str:
    if not is_entity_id(text):
        raise invalid(
            f"`{field}` is not an entity id; write six dot-separated parts of letters, digits, _ and -, "
            f"in at most {ID_BYTES} bytes"
        )
    return text


def names_container(entity: str) -> bool:
    return entity.endswith(_ENDINGS)


def group_of(entity: str, level: str) -> str:
    """The id's parts down to that level."""
    return entity.rsplit(".", len(LEVELS) - LEVELS.index(level))[0]


def containers_of(entity: str) -> dict[str, str]:
    """By level. They depend on all but the id's last part."""
    return {level: f"{group_of(entity, level)}.{ending}" for level, ending in CONTAINER_ENDINGS.items()}


def level_of(container: str) -> str:
    return next(level for level, ending in CONTAINER_ENDINGS.items() if container.endswith(f".{ending}"))
