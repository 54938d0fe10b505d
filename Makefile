# A distribution's Python is built with optimisations that pyenv's lacks, so it is taken if it will do.
PYTHON ?= $(shell /usr/bin/python3 -c 'import ensurepip, tomllib; print("/usr/bin/python3")' 2>/dev/null || echo python3)
SEED ?= 1
ORDER ?= 0
# With 0, pytest runs the tests in its own process.
CONTROLLER_PROCESSES ?= 2
SDK ?= build/sdk
BIN := .venv/bin
INSTALLED := .venv/.installed
PYTEST = $(BIN)/pytest --quiet --order=$(ORDER) --junitxml=build/reports/$@.xml
BY_FILE := --numprocesses=2 --dist=loadfile
BENCHES := first_answer burst drivers audit maintenance command fleet adoption clusters rollout idle stored crowd dashboard stall room

# Libraries are installed without bytecode, so each start would otherwise compile them again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: up down test test-long programs browser unit db controller e2e release release-cases lint format generate sdk bench chaos conformance root

up: root $(INSTALLED)  ## Start the sandbox and create the tenant demo
	@$(BIN)/planeyard up
	@$(BIN)/planeyard sandbox demo

down: $(INSTALLED)  ## Stop the sandbox, keeping its state
	@$(BIN)/planeyard down

# Downloads and journeys leave the processor half idle, so the rest runs beside them. Two cores carry two sandboxes, not three.
test: root $(INSTALLED)  ## The checks, and every tier but `release`
	@CONTROLLER_PROCESSES=0 $(BIN)/python -m scripts.run_checks 'programs | lint unit' 'e2e | db controller'

test-long: root $(INSTALLED)  ## The tier `release`
	@$(BIN)/python -m scripts.run_checks programs release release-cases

programs: root $(INSTALLED) browser  ## Installs and compiles now what a test would on first use
	$(BIN)/python -m tests.support.tools

browser:  ## Chromium, for the dashboard's tests
	@test -n "$$CHROMIUM" || command -v chromium >/dev/null || { apt-get update -qq; DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends chromium >/dev/null; }

unit: $(INSTALLED)  ## No server
	$(PYTEST) tests/unit $(BY_FILE)

db: $(INSTALLED) browser  ## The API, the command and the dashboard on a bare PostgreSQL, without root
	$(PYTEST) tests/db $(BY_FILE)

controller: root $(INSTALLED)  ## Passes against a real kube-apiserver and real datastores, with no kubelet
	$(PYTEST) tests/controller -m 'not release' --numprocesses=$(CONTROLLER_PROCESSES) --dist=worksteal

e2e: root $(INSTALLED) browser  ## Journeys on real pods, in one sandbox
	$(PYTEST) tests/e2e -m 'not release'

release: root $(INSTALLED)  ## The upgrade, the chart, chaos, packaging, the SDKs and the docs' examples
	$(PYTEST) tests/release --timeout=1800

release-cases: root $(INSTALLED)  ## The cases of other tiers that are marked `release`
	$(PYTEST) tests/controller tests/e2e -m release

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

bench: root $(INSTALLED)  ## The figures of docs/internals/performance.md
	@$(MAKE) --no-print-directory --keep-going --jobs=1 $(BENCHES:%=bench.%)

bench.%: root $(INSTALLED)
	$(BIN)/python -m $@

chaos: root $(INSTALLED)  ## Seventy faults, then a silent datastore. SEED=n gives others
	$(BIN)/python -m bench.chaos $(SEED)

conformance: root $(INSTALLED)  ## Kubernetes' own suite against a tenant. RUNS='etcd=PATTERN' chooses tests
	$(BIN)/python -m conformance $(RUNS)

# Needs nothing installed, so a machine that cannot run the sandbox is told at once.
root:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Planeyard needs Python 3.11 or later: make PYTHON=python3.11")'
	@PYTHONPATH=core:sandbox $(PYTHON) -B -m planeyard_sandbox.preflight

$(INSTALLED): pyproject.toml constraints.txt
	@echo "Installing Planeyard and its Python libraries into .venv"
	@$(PYTHON) -m venv .venv || { echo "Python's venv module is needed; on Debian and Ubuntu: apt-get install python3-venv"; exit 1; }
	@$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable '.[sandbox,dev]'
	@touch $@
