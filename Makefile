PYTHON ?= python3
BIN := .venv/bin

.PHONY: docs demo test bench

demo: .venv/installed
	mkdir -p demo
	$(BIN)/riskcurve example bias-variance > demo/bias-variance.toml
	$(BIN)/riskcurve run demo/bias-variance.toml -o demo/bias-variance.h5 --overwrite
	$(BIN)/riskcurve report demo/bias-variance.h5 -o demo/bias-variance.html

test: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -n auto

docs: .venv/installed
	$(BIN)/python scripts/reference.py

# K=ridge runs those with that in their name, and K=long the few that take minutes each.
K = not long
bench: .venv/installed-bench
	$(BIN)/pytest bench --benchmark-quiet --tb=line -k "$(K)"

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet -e .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet -e ".[dev]"
	touch $@ .venv/installed

.venv/installed-bench: .venv/installed-dev
	$(BIN)/python -m pip install --quiet -e ".[bench]"
	touch $@
