.PHONY: bench-catch-up

bench-catch-up: setup
	$(BIN)/python -m tests.benchmarks.catch_up
