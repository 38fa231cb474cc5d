PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo ui test lint

demo: .venv/.installed
	$(BIN)/perf-assets demo

ui: .venv/.installed
	$(BIN)/perf-assets ui

test: .venv/.test-installed
	$(BIN)/pytest

lint: .venv/.lint-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/.%-installed: .venv/.installed
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[$*]'
	touch $@
