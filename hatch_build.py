"""Adds to a wheel what the source tree does not hold: chrono-node, bundled for the embedded JavaScript engine."""

import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

CHRONO = "millpond_plugins/chrono"
BUNDLE = "chrono-node.bundle.js"


class WheelParts(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        """Works in a copy, so that a build neither changes the checkout nor ships a stale bundle from it."""
        self.scratch = tempfile.TemporaryDirectory(prefix="millpond-build-")
        if version == "editable":
            return  # It runs from the checkout, where the Makefile keeps the bundle current.
        npm = shutil.which("npm")
        if npm is None:
            raise SystemExit("building Millpond needs npm; install Node.js 26 or later")
        root, folder = Path(self.root), Path(self.scratch.name) / "chrono"
        shutil.copytree(root / "plugins" / CHRONO, folder, ignore=shutil.ignore_patterns("node_modules", BUNDLE))
        # esbuild is a development dependency, which npm leaves out where NODE_ENV says production.
        install = ["ci", "--include=dev", "--engine-strict", "--ignore-scripts", "--no-audit", "--no-fund"]
        for arguments in (install, ["run", "bundle"]):
            subprocess.run([npm, *arguments], cwd=folder, check=True)
        build_data["force_include"] |= {
            str(folder / BUNDLE): f"{CHRONO}/{BUNDLE}",
            str(root / "conf"): "millpond/conf",
        }

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()
