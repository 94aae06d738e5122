PYTHON ?= python3
BIN := .venv/bin
CORRECTED := import json, sys; print(*(m["id"] for m in json.load(sys.stdin) if m["version"] > 1))
WHAT_IF := The team dinner is now at the Blue Lantern.

.PHONY: install compile mcp-servers lint test test-postgres test-wheel test-git soak demo bench

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[postgres,dev]'
	touch $@

# Some tests start the official MCP servers, and are skipped without them. They need Node.js.
mcp-servers: install
	npm install --silent --no-package-lock --ignore-scripts --prefix .venv/mcp-servers \
		@modelcontextprotocol/server-everything@2026.8.31 @modelcontextprotocol/server-filesystem@2026.8.31

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# pip does this for an installed copy. Where Python may not, each process would compile the source again.
compile: install
	$(BIN)/python -m compileall -q brains ltm rom runtime tests/support

test: lint compile
	$(BIN)/pytest -n 2

# On a throw-away server made from the programs on the PATH, or on the URL in BRAINS_TEST_POSTGRES.
test-postgres: compile
	$(BIN)/python -m tests.support.postgres $(BIN)/pytest -n 2

# Each installs into a throw-away venv. ARGS=--default-model runs the quickstart on the real model.
test-wheel:
	$(PYTHON) .ci/try_install.py wheel $(ARGS)

test-git:
	$(PYTHON) .ci/try_install.py git $(ARGS)

soak: install
	$(BIN)/python -m benchmarks.soak $(ARGS)

demo: export BRAINS_STORE := build/demo/quickstart.db
demo: install
	rm -rf build/demo && mkdir -p build/demo
	$(BIN)/brains run configs/quickstart.yaml --store $(BRAINS_STORE)
	@echo; echo "The history of each memory that was corrected:"
	@ids=$$($(BIN)/brains mem list --json | $(BIN)/python -c '$(CORRECTED)'); \
	test -n "$$ids" || { echo "None was."; exit 1; }; \
	for id in $$ids; do $(BIN)/brains mem history "$$id" || exit; done; \
	echo; echo "What the Guide would have said, had $${id%:*} been \"$(WHAT_IF)\""; \
	$(BIN)/brains replay configs/quickstart.yaml --brain Office:Guide --assume "$${id%:*}" "$(WHAT_IF)" \
		| tee build/demo/replay.txt; \
	grep -q '^+ says' build/demo/replay.txt

bench: compile .venv-peers/installed
	$(BIN)/python -m benchmarks.speed $(ARGS)

.venv-peers/installed: benchmarks/speed/peers.txt
	test -x .venv-peers/bin/python || $(PYTHON) -m venv .venv-peers
	.venv-peers/bin/python -m pip install --quiet --requirement $<
	touch $@
