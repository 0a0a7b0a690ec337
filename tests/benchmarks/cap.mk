.PHONY: bench-cap

bench-cap: setup
	$(BIN)/python -m tests.benchmarks.cap $(ARGS)
