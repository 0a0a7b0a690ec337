# DATA is the folder of public data sets that docs/benchmarks.md describes. The peers get an environment of their own.
PEERS := .venv-peers

.PHONY: bench bench-quality bench-scale need-data

need-data:
	@test -d "$(DATA)" || { echo "Set DATA to the folder of data sets; see docs/benchmarks.md." >&2; exit 1; }

$(PEERS)/installed: tests/benchmarks/peers/pyproject.toml .python-version | $(UV)
	$(UV) venv --quiet --clear $(PEERS)
	$(UV) pip install --quiet --python $(PEERS) --compile-bytecode --group $<:peers
	@touch $@

bench: need-data setup $(PEERS)/installed
	$(BIN)/python -m tests.benchmarks.speed "$(DATA)" --peer-python $(PEERS)/bin/python $(ARGS)

bench-quality: need-data setup
	$(BIN)/python -m tests.benchmarks.quality "$(DATA)"

bench-scale: setup
	$(BIN)/python -m tests.benchmarks.scale $(ARGS)
