"""`sources.yaml`, and the entry points that give its types their meaning."""

import os
import re
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta

from millpond.config.files import ConfigFile
from millpond.config.section import Section
from millpond.errors import SetupError, invalid

_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
_SECTIONS = ("source_types", "sources", "sinks")

Text = Annotated[str, Meta(min_length=1)]


class Connector(Section, frozen=True, kw_only=True):
    """An entry under `sources` or `sinks`. A subclass adds its own settings as fields."""

    type: str


def installed(group: Literal["processors", "sources", "sinks"]) -> dict[str, EntryPoint]:
    return {each.name: each for each in entry_points(group=f"millpond.{group}")}


def check_path(path: str, field: str = "path") -> Path:
    """A relative path would mean another folder for each place that the engine is started from."""
    if not (expanded := Path(os.path.expanduser(path))).is_absolute():
        raise invalid(f"`{field}` must start with / or ~")
    return expanded


def read_secret(field: str, variable: str | None, file: str | None) -> str | None:
    """From `<field>_env` or `<field>_file`. Read it at each use, so that a renewed one needs no restart."""
    if variable and file:
        raise invalid(f"give `{field}_env` or `{field}_file`, not both")
    if not variable and not file:
        return None
    try:
        secret = check_path(file, f"{field}_file").read_text("utf-8-sig") if file else os.environ.get(variable or "")
    except (OSError, UnicodeError) as error:
        raise invalid(f"`{field}_file` cannot be read ({type(error).__name__}); check {file}") from None
    if not (secret := (secret or "").strip("\r\n")):
        # The value is not quoted: people paste the secret itself where its variable's name belongs.
        raise invalid(
            f"`{field}_file` names an empty file" if file else f"`{field}_env` names a variable that is not set"
        )
    return secret


class SourcesFile:
    """Raises `SetupError`, naming the file and the entry, if anything is wrong."""

    def __init__(self, folder: Path | None) -> None:
        if folder and not folder.is_dir():
            raise SetupError(f"the configuration folder {folder} does not exist")
        self._file = file = ConfigFile("sources", folder)
        if stray := file.content.keys() - set(_SECTIONS):
            raise file.error(str(stray.pop()), f"unknown section; choose among {', '.join(_SECTIONS)}")
        self.source_types = file.convert(file.content["source_types"], list[Text], "source_types")

    @property
    def changed_at(self) -> int:
        return self._file.path.stat().st_mtime_ns // 1000

    def check_processors(self) -> None:
        added = [name for name in self.source_types if name not in self._file.shipped["source_types"]]
        if added and (missing := set(added) - installed("processors").keys()):
            raise self._file.error(
                f"source_types.{min(missing)}", "no processor of this name is installed; install it or remove the entry"
            )

    def connectors(self, section: Literal["sources", "sinks"]) -> dict[str, Any]:
        """Each entry as an instance of the class that its `type` names."""
        entries = self._file.convert(self._file.content[section], dict[str, object], section)
        kinds = installed(section) if entries else {}
        found = {}
        for name, value in entries.items():
            entry = f"{section}.{name}"
            if not _NAME.fullmatch(name):
                raise self._file.error(entry, "a name may hold only letters, digits, _ and -, and at most 64")
            fields = self._file.convert(value, dict[str, object], entry)
            if (kind := kinds.get(str(fields.get("type")).lower())) is None:
                raise self._file.error(entry, f"`type` must be one of {', '.join(sorted(kinds))}")
            found[name] = self._file.convert(fields | {"type": kind.name}, kind.load(), entry)
        return found
