.PHONY: bench-graph

bench-graph: setup
	$(BIN)/python -m tests.benchmarks.graph $(ARGS)
