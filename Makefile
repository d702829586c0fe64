PYTHON ?= python3
BIN := .venv/bin
BACKEND ?= auto

.PHONY: demo test lint fuzz bench clean

demo: .venv/installed
	$(BIN)/python samples/fit_ode.py $(ARGS)

test: .venv/installed-dev
	OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest -n 2 $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

fuzz: .venv/installed-dev
	OPENBLAS_NUM_THREADS=1 $(BIN)/python -m tests.fuzz $(ARGS)

bench: .venv/installed-bench
	$(BIN)/python -m benchmarks.peers --backend $(BACKEND) --chart docs/performance.svg $(ARGS)
	$(BIN)/python -m benchmarks.abstractions
	$(BIN)/python -m benchmarks.linearity
	$(BIN)/python -m benchmarks.modes
	$(BIN)/python -m benchmarks.checkpointing
	$(BIN)/python -m benchmarks.interfaces
	$(BIN)/python -m benchmarks.models
	$(BIN)/python -m benchmarks.rules

clean:
	rm -rf .venv build dist *.egg-info .hypothesis .mypy_cache .pytest_cache .ruff_cache

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-%: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@
