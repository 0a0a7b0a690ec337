.PHONY: bench-dates

bench-dates: need-data setup
	$(BIN)/python -m tests.benchmarks.dates "$(DATA)"
