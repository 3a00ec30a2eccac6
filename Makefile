PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: demo test lint farm

demo: .venv/installed
	$(BIN)/evohedra demo

test: lint .servers/installed
	$(BIN)/python tests/browser.py
	$(BIN)/pytest -n 2 --dist loadgroup

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

farm: .servers/installed
	$(BIN)/python deploy/farm.py

.env:
	$(PYTHON) deploy/passwords.py

.servers/installed: deploy/servers.py | .venv/installed
	$(INSTALL) --editable '.[farm]'
	$(BIN)/python deploy/servers.py
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[dev]'
	touch $@ .venv/installed
