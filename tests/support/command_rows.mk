.PHONY: command-rows

# The commands, and so docs/cli.md, are made from this copy of the operation table.
docs: command-rows

command-rows: .venv/installed
	$(BIN)/python -m millpond_services.cli.table.rows
