"""The YAML between two `---` lines at the top of a note."""

import re

_BLOCK = re.compile(r"\s{0,20}---[ \t]*\n(.*?\n)??(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.S)
_DEEPEST = 20


def split_front_matter(text: str) -> tuple[dict[str, list[str]], str]:
    """The values under each top-level name, as written, and the text after them.

    A block that is no YAML mapping stays part of the text.
    """
    import yaml

    if not (block := _BLOCK.match(text)):
        return {}, text
    fields: dict[str, list[str]] = {}
    # For each open collection: None in a list; in a mapping, whether a name comes next.
    expects_name: list[bool | None] = []
    name = ""
    try:
        # Events, not objects: `no` and 1.10 stay as written, and an alias cannot multiply.
        for event in yaml.parse((block[1] or "").expandtabs(2), getattr(yaml, "CBaseLoader", yaml.BaseLoader)):
            if isinstance(event, yaml.CollectionEndEvent):
                expects_name.pop()
            if not isinstance(event, yaml.NodeEvent):
                continue
            if len(expects_name) > _DEEPEST or not (expects_name or isinstance(event, yaml.MappingStartEvent)):
                return {}, text
            is_name = expects_name[-1] if expects_name else None
            if is_name is not None:
                expects_name[-1] = not is_name
            if isinstance(event, yaml.CollectionStartEvent):
                expects_name.append(True if isinstance(event, yaml.MappingStartEvent) else None)
            elif isinstance(event, yaml.ScalarEvent):
                if is_name and len(expects_name) == 1:
                    name = event.value.strip().lower()[:200]
                elif not is_name and event.value not in ("", "null", "~"):
                    # Unquoted, [[Note]] reads as a list in a list.
                    linked = expects_name[-2:] == [None, None]
                    fields.setdefault(name, []).append(f"[[{event.value}]]" if linked else event.value)
    except yaml.YAMLError, UnicodeError:
        return _by_line(block[1]), text
    # Between two rules, a heading reads as a YAML comment.
    return (fields, text[block.end() :]) if fields or not (block[1] or "").strip() else ({}, text)


def _by_line(block: str) -> dict[str, list[str]]:
    """For hand-typed lines that YAML refuses, such as `title: Plan: part two`."""
    lines = re.findall(r"^(\w{1,40}):[ \t]*(\S.*)", block, re.M)
    return {name.lower(): [value.strip(" \"'")] for name, value in lines}
