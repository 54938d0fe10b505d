PYTHON ?= python3
SEED ?= 1
SDK ?= build/sdk
BIN := .venv/bin
INSTALLED := .venv/.installed

# Libraries are installed without bytecode, so each start would otherwise compile them again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: up down test test-long compile-ahead browser suite unit lint format generate sdk bench chaos root

up: root $(INSTALLED)  ## Start the sandbox and create the tenant demo
	@$(BIN)/planeyard up
	@$(BIN)/planeyard sandbox demo

down: $(INSTALLED)  ## Stop the sandbox, keeping its state
	@$(BIN)/planeyard down

test: root $(INSTALLED)  ## The checks and the tests, in a sandbox of their own
	@$(MAKE) --no-print-directory --jobs=2 compile-ahead suite

test-long: root $(INSTALLED)  ## The costly variations that `test` leaves out
	$(BIN)/pytest -m long --numprocesses=2 --dist=loadfile tests/e2e
	CHART_FLEET=100 $(BIN)/pytest tests/production/test_chart.py

compile-ahead:
	$(BIN)/python -m tests.support.compile_ahead

browser:  ## Chromium, for the dashboard's tests
	@test -n "$$CHROMIUM" || command -v chromium >/dev/null || { apt-get update -qq; DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends chromium >/dev/null; }

suite: lint browser
	$(BIN)/pytest -m alone tests/e2e
	$(BIN)/pytest -m 'not alone and not long' --numprocesses=2 --dist=loadfile --no-loadscope-reorder

unit: $(INSTALLED)  ## The tests that need neither root nor servers
	$(BIN)/pytest -q tests/unit

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m scripts.generate --check

format: $(INSTALLED)
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

generate: $(INSTALLED)  ## gRPC stubs, CRDs and the field reference
	$(BIN)/python -m scripts.generate

sdk: $(INSTALLED)  ## A Python and a TypeScript client
	$(BIN)/python -m scripts.sdk $(SDK)

bench: root $(INSTALLED)  ## The figures of docs/performance.md
	$(BIN)/python -m bench.first_answer
	$(BIN)/python -m bench.burst
	$(BIN)/python -m bench.drivers
	$(BIN)/python -m bench.upkeep
	$(BIN)/python -m bench.command
	$(BIN)/python -m bench.fleet
	$(BIN)/python -m bench.stored

chaos: root $(INSTALLED)  ## Sixty faults, then a silent datastore. SEED=n gives others
	$(BIN)/python -m bench.chaos $(SEED)

# Needs nothing installed, so a machine that cannot run the sandbox is told at once.
root:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Planeyard needs Python 3.11 or later: make PYTHON=python3.11")'
	@PYTHONPATH=core:sandbox $(PYTHON) -B -m planeyard_sandbox.preflight

$(INSTALLED): pyproject.toml constraints.txt
	@echo "Installing Planeyard and its Python libraries into .venv"
	@$(PYTHON) -m venv .venv || { echo "Python's venv module is needed; on Debian and Ubuntu: apt-get install python3-venv"; exit 1; }
	@$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable '.[sandbox,dev]'
	@touch $@
