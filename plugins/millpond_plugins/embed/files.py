"""A model's files: fetched by name or read from a folder, and turned once into a cached ONNX graph."""

import contextlib
import json
import os
import secrets
import subprocess
import sys
from hashlib import blake2b
from pathlib import Path
from typing import Any

from millpond.errors import SetupError
from millpond.logs import log

GRAPH_VERSION = 3
_FAMILIES = ("bert", "roberta", "xlm-roberta")
_NEEDED = ("config.json", "tokenizer.json", "model.safetensors")


def _cache() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "millpond"
    return Path(os.environ.get("MILLPOND_CACHE") or default)


def _has_vnni() -> bool:
    from numpy._core._multiarray_umath import __cpu_features__ as features

    return bool(features.get("AVX512VNNI") or not features.get("SSE2"))


def _note(name: str) -> Path:
    """Says where a download went, so that later starts need neither the network nor the hub's library."""
    return _cache() / f"{blake2b(name.encode(), digest_size=8).hexdigest()}.folder"


def _readable(path: Path) -> bool:
    """A shared cache may hold another user's files."""
    return os.access(path, os.R_OK)


def is_on_disk(name: str) -> bool:
    return Path(name).expanduser().is_dir() or _readable(_note(name))


class ModelFiles:
    def __init__(self, name: str) -> None:
        self.name = name
        self.folder = Path(name).expanduser() if Path(name).expanduser().is_dir() else self._fetch()
        if missing := [file for file in _NEEDED if not (self.folder / file).exists()]:
            raise SetupError(f"the model {name} has no {missing[0]}; choose a sentence-transformers model that does")
        self.config: dict[str, Any] = self.settings("config.json")
        if (family := self.config.get("model_type")) not in _FAMILIES:
            raise SetupError(f"the model {name} is of type {family}; the encoder runs {', '.join(_FAMILIES)}")

    def _fetch(self) -> Path:
        note = _note(self.name)
        if _readable(note) and all(_readable(Path(note.read_text()) / file) for file in _NEEDED):
            return Path(note.read_text())
        from huggingface_hub import snapshot_download

        try:
            folder = snapshot_download(self.name, allow_patterns=["*.json", "model.safetensors"])
        except Exception as error:
            raise SetupError(
                f"the model {self.name} is not a folder, and fetching it from Hugging Face failed "
                f"({type(error).__name__}); check `model` in plugins.yaml and the network"
            ) from None
        _keep(note, folder.encode())
        return Path(folder)

    def settings(self, file: str) -> Any:
        path = self.folder / file
        return json.loads(path.read_bytes()) if path.exists() else {}

    def graph(self, *, cross: bool) -> Path | bytes:
        """Its file in the cache, or the graph itself if the cache cannot take it."""
        # Without VNNI, x86 sums pairs of products in 16 bits, which full-range weights would overflow.
        peak = 127 if _has_vnni() else 63
        sources = [(self.folder / file).resolve() for file in _NEEDED]
        stamps = [(str(source), source.stat().st_size, source.stat().st_mtime_ns) for source in sources]
        identity = f"{GRAPH_VERSION} {stamps} {peak} {cross}"
        path = _cache() / f"{blake2b(identity.encode(), digest_size=8).hexdigest()}.onnx"
        if not _readable(path):
            arguments = [str(self.folder), str(peak), "relevance" if cross else "states"]
            command = [sys.executable, "-P", "-m", "millpond_plugins.embed.build", *arguments]
            built = subprocess.run(command, capture_output=True, check=False)
            if built.returncode:
                reason = built.stderr.decode(errors="replace").strip().rpartition("\n")[2] or f"exit {built.returncode}"
                raise SetupError(f"the model {self.name} could not be prepared: {reason}")
            if not _keep(path, built.stdout):
                return built.stdout
        return path


def _keep(path: Path, data: bytes) -> bool:
    """The file appears whole or not at all, whoever else writes it and whenever the power fails."""
    draft = path.with_suffix(f".{secrets.token_hex(8)}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        log.warning("model_cache_unwritable", folder=str(path.parent), reason=error.strerror)
        with contextlib.suppress(OSError):
            draft.unlink()
        return False
    return True
