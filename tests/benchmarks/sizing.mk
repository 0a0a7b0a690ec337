.PHONY: bench-sizing

bench-sizing: need-data setup .tools/cluster/installed
	$(BIN)/python -m tests.benchmarks.sizing "$(DATA)" $(ARGS)
