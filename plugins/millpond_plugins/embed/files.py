"""A model's files: fetched by name or read from a folder, and turned once into a cached ONNX graph."""

import json
import os
import subprocess
import sys
from hashlib import blake2b
from pathlib import Path
from typing import Any

from millpond.errors import SetupError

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


def is_on_disk(name: str) -> bool:
    return Path(name).expanduser().is_dir() or _note(name).exists()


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
        if note.exists() and all((Path(note.read_text()) / file).exists() for file in _NEEDED):
            return Path(note.read_text())
        from huggingface_hub import snapshot_download

        try:
            folder = snapshot_download(self.name, allow_patterns=["*.json", "model.safetensors"])
        except Exception as error:
            raise SetupError(
                f"the model {self.name} is not a folder, and fetching it from Hugging Face failed "
                f"({type(error).__name__}); check `model` in plugins.yaml and the network"
            ) from None
        _write(note, folder.encode())
        return Path(folder)

    def settings(self, file: str) -> Any:
        path = self.folder / file
        return json.loads(path.read_bytes()) if path.exists() else {}

    def graph(self, *, cross: bool) -> Path:
        # Without VNNI, x86 sums pairs of products in 16 bits, which full-range weights would overflow.
        peak = 127 if _has_vnni() else 63
        sources = [(self.folder / file).resolve() for file in _NEEDED]
        stamps = [(str(source), source.stat().st_size, source.stat().st_mtime_ns) for source in sources]
        identity = f"{GRAPH_VERSION} {stamps} {peak} {cross}"
        path = _cache() / f"{blake2b(identity.encode(), digest_size=8).hexdigest()}.onnx"
        if not path.exists():
            arguments = [str(self.folder), str(peak), "relevance" if cross else "states"]
            command = [sys.executable, "-P", "-m", "millpond_plugins.embed.build", *arguments]
            built = subprocess.run(command, capture_output=True, check=False)
            if built.returncode:
                reason = built.stderr.decode(errors="replace").strip().rpartition("\n")[2] or f"exit {built.returncode}"
                raise SetupError(f"the model {self.name} could not be prepared: {reason}")
            _write(path, built.stdout)
        return path


def _write(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(f".{os.getpid()}")
    draft.write_bytes(data)
    draft.replace(path)
