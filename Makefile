PYTHON ?= python3
# One more than the cores of a small machine, since many tests wait for servers.
WORKERS ?= 3
BIN := .venv/bin

.PHONY: demo ui test test-quick lint docs

demo: .venv/.installed
	$(BIN)/perf-assets demo

ui: .venv/.installed
	$(BIN)/perf-assets ui

test: .venv/.test-installed
	$(BIN)/pytest --numprocesses $(WORKERS) --dist loadfile --no-loadscope-reorder

test-quick: .venv/.test-installed
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m "not slow"

lint: .venv/.lint-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/.installed
	$(BIN)/python docs/generate_tables.py > docs/tables.md

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --use-pep517 --constraint constraints.txt --editable .
	touch $@

.venv/.%-installed: .venv/.installed
	$(BIN)/python -m pip install --quiet --use-pep517 --constraint constraints.txt --editable '.[$*]'
	touch $@
