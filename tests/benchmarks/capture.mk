.PHONY: bench-capture

bench-capture: setup
	$(BIN)/python -m tests.benchmarks.capture $(ARGS)
