.PHONY: bench-encoder

bench-encoder: need-data setup
	$(BIN)/python -m tests.benchmarks.encoder "$(DATA)" $(ARGS)
