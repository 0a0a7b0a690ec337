UV := $(or $(shell command -v uv),.tools/bin/uv)
BIN := .venv/bin
CHRONO := plugins/millpond_plugins/chrono
PYTEST := $(BIN)/pytest -n 2 --dist loadfile

.PHONY: setup system run test test-slow lint format

# Installs what is missing, and leaves the command at .venv/bin/millpond.
setup: system .venv/installed $(CHRONO)/chrono-node.bundle.js

system:
	@scripts/install-system-parts

.tools/bin/uv:
	python3 -m venv .tools || { scripts/apt-install python3-venv && python3 -m venv .tools; }
	.tools/bin/pip install --quiet uv

.venv/installed: pyproject.toml uv.lock .python-version | $(UV)
	$(UV) sync --frozen --all-extras --compile-bytecode
	$(BIN)/python -m compileall -q -x node_modules shared services plugins
	@touch $@

$(CHRONO)/chrono-node.bundle.js: $(CHRONO)/package.json $(CHRONO)/package-lock.json
	@command -v npm >/dev/null || { echo "Install Node.js 26 or later, then run make again." >&2; exit 1; }
	cd $(CHRONO) && npm ci --engine-strict --ignore-scripts --no-audit --no-fund && npm run --silent bundle

# Options for `millpond serve` go in ARGS.
run: setup
	@exec $(BIN)/millpond serve $(ARGS)

test: setup
	$(PYTEST) -m "not slow" --ignore tests/cluster $(ARGS)

test-slow: setup
	$(PYTEST) -m slow --ignore tests/cluster $(ARGS)

lint: setup
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

format: setup
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

include $(wildcard tests/benchmarks/*.mk tests/support/*.mk)
