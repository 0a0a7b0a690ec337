.PHONY: bench-upkeep

bench-upkeep: setup
	$(BIN)/python -m tests.benchmarks.upkeep $(ARGS)
