"""Runs the fenced examples of a page against an engine, as a reader would who copies them in order.

A page's blocks of one language are one program. Each line of a `text` block straight after an example must appear in
that program's output. `json`, `yaml` and `toml` blocks must parse. `<!-- not run -->` before a block leaves it out.
"""

import json
import os
import subprocess
import sys
import tomllib
from collections import defaultdict
from pathlib import Path

import yaml
from markdown_it import MarkdownIt

PROGRAMS = {
    "sh": ("example.sh", ["bash", "-euo", "pipefail"]),
    "python": ("example.py", [sys.executable, "-W", "error"]),
    "js": ("example.mjs", ["node"]),
}
PARSERS = {"json": json.loads, "yaml": yaml.safe_load, "toml": tomllib.loads}


def examples(page):
    """By language, the program and the lines that it must print."""
    found = defaultdict(lambda: ([], []))
    tokens = MarkdownIt().parse(Path(page).read_text(encoding="utf-8"))
    running = None
    for before, token in zip([None, *tokens], tokens, strict=False):
        last, running = running, None
        if token.type != "fence" or (before and "<!-- not run -->" in before.content):
            continue
        if token.info in PARSERS:
            PARSERS[token.info](token.content)
        elif token.info in PROGRAMS:
            found[running := token.info][0].append(token.content)
        elif token.info == "text" and last:
            found[last][1].extend(token.content.splitlines())
    return {language: ("\n".join(blocks), lines) for language, (blocks, lines) in found.items()}


def run_examples(page, engine, folder, languages=("sh", "python")):
    """In `folder`, with the engine's addresses and token in the environment. Fails if the page has nothing to run."""
    env = engine.env | {
        "MILLPOND_URL": engine.url,
        "MILLPOND_NATS_URL": engine.nats_url,
        "MILLPOND_TOKEN": engine.token,
    }
    env["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), env["PATH"]])
    chosen = {language: each for language, each in examples(page).items() if language in languages}
    assert chosen, f"{page} has no example in {languages}"
    for language, (program, lines) in chosen.items():
        name, command = PROGRAMS[language]
        (Path(folder) / name).write_text(program, encoding="utf-8")
        run = subprocess.run(
            [*command, name], cwd=folder, env=env, input="", capture_output=True, text=True, timeout=150, check=False
        )
        assert run.returncode == 0, run.stdout + run.stderr
        for line in lines:
            assert line in run.stdout, f"{page} promises {line!r}, and its example printed:\n{run.stdout}"
