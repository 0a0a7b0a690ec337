.PHONY: docs

# Writes docs/reference.md and docs/cli.md again from the operation table and the commands.
docs: .venv/installed
	$(BIN)/python -m tests.support.generated_docs
