import subprocess

import pytest

from tests.support.examples import run_examples
from tests.support.generated_docs import DOCS, PAGES, page


@pytest.mark.parametrize("name", PAGES)
def test_a_generated_page_is_up_to_date(name):
    is_current = (DOCS / name).read_text(encoding="utf-8") == page(name)
    assert is_current, f"docs/{name} is stale; run `make docs`"


@pytest.mark.slow
@pytest.mark.parametrize("name", ["../README.md", "cli.md", "http.md", "mcp.md", "python.md"])
def test_the_examples_of_a_page_run(engine, tmp_path, name):
    run_examples(DOCS / name, engine, tmp_path)


@pytest.mark.slow
def test_a_plain_nats_client_in_node_stores_and_finds(engine, tmp_path):
    (tmp_path / "package.json").write_text("{}")
    packages = ["@nats-io/transport-node@3.5.0", "@nats-io/jetstream@3.5.0"]
    subprocess.run(["npm", "install", "--silent", "--ignore-scripts", *packages], cwd=tmp_path, check=True)
    run_examples(DOCS / "http.md", engine, tmp_path, ["js"])


@pytest.mark.parametrize("example", ["```sh\nfalse\ntrue\n```", "```sh\necho one\n```\n\n```text\ntwo\n```", "No code"])
def test_the_runner_fails_on_a_broken_example(engine, tmp_path, example):
    (tmp_path / "page.md").write_text(example)
    with pytest.raises(AssertionError):
        run_examples(tmp_path / "page.md", engine, tmp_path)
