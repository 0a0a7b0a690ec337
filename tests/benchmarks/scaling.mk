.PHONY: bench-scaling bench-failover

bench-scaling: setup
	$(BIN)/python -m tests.benchmarks.scaling

bench-failover: setup
	$(BIN)/python -m tests.benchmarks.failover
