.PHONY: bench-soak

bench-soak: setup
	$(BIN)/python -m tests.benchmarks.soak $(ARGS)
