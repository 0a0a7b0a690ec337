.PHONY: docs curl

# Writes docs/reference.md and docs/cli.md again from the operation table and the commands.
docs: .venv/installed
	$(BIN)/python -m tests.support.generated_docs

# The examples of docs/http.md use it.
test-slow: curl

curl:
	@command -v curl >/dev/null || scripts/apt-install curl
