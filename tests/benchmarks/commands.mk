.PHONY: bench-commands

bench-commands: setup
	$(BIN)/python -m tests.benchmarks.commands $(ARGS)
