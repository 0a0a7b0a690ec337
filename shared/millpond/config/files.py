"""Reads a YAML file of the shipped configuration with the user's file of that name laid over it."""

from collections.abc import Hashable
from pathlib import Path
from typing import Any

import msgspec
import yaml

from millpond.errors import MillpondError, SetupError
from millpond.wire import remedies

SHIPPED = Path(__file__).parent.parent / "conf"


class _Loader(yaml.CSafeLoader):
    """YAML lets the second of two equal keys win in silence, which would drop a user's entry."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(problem=f"`{key.value}` is given twice", problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def _read(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = yaml.load(file, _Loader)
    except (OSError, ValueError, yaml.YAMLError) as error:
        raise SetupError(f"{path}: {error}") from None
    if not isinstance(content, dict | None):
        raise SetupError(f"{path}: the file must hold `name: value` entries")
    return content or {}


def _overlay(under: Any, over: Any) -> Any:
    if isinstance(under, dict) and isinstance(over, dict | None):
        return under | {name: _overlay(under.get(name), value) for name, value in (over or {}).items()}
    return over


class ConfigFile:
    """Mappings are merged name by name at every depth; lists and plain values are replaced whole."""

    def __init__(self, name: str, folder: Path | None) -> None:
        self.path = SHIPPED / f"{name}.yaml"
        self.shipped = self.content = _read(self.path)
        found = [path for end in ("yaml", "yml") if folder and (path := folder / f"{name}.{end}").exists()]
        if len(found) > 1:
            raise SetupError(f"{found[0]} and {found[1]} both exist; keep one")
        if found:
            self.path = found[0]
            self.content = _overlay(self.shipped, _read(self.path))

    def error(self, entry: str, message: str) -> SetupError:
        return SetupError(f"{self.path}: {entry}: {message}")

    def convert[T](self, value: object, kind: type[T], entry: str) -> T:
        try:
            return msgspec.convert(value, kind, strict=False)
        except (msgspec.ValidationError, MillpondError) as error:
            raise self.error(entry, remedies.for_mismatch(str(error), kind)) from None

    def entries[T](self, section: str, kind: type[T]) -> dict[str, T]:
        """The named entries of a file that has this one section."""
        if stray := self.content.keys() - {section}:
            raise self.error(str(stray.pop()), f"unknown section; entries belong under `{section}:`")
        named = self.convert(self.content[section], dict[str, object], section)
        return {name: self.convert(value, kind, f"{section}.{name}") for name, value in named.items()}
