.PHONY: check-corpus

check-corpus: need-data setup
	$(BIN)/python -m tests.benchmarks.corpus "$(DATA)"
