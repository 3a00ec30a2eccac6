PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: demo test lint docs farm

demo: .venv/installed
	$(BIN)/evohedra demo

# Tests start many processes, which find the source compiled, and often wait for them.
test: lint docs .servers/installed .opentrons/installed
	$(BIN)/python tests/programs.py
	$(BIN)/python -m compileall -q schemas worker orchestrator
	$(BIN)/pytest -n 3 --dist loadgroup

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Any warning fails it: a broken link or anchor, a page that the index lacks, a bad docstring.
docs: .venv/installed-docs
	$(BIN)/sphinx-build --quiet --fresh-env --fail-on-warning docs site
	@echo "Open site/index.html in a browser."

farm: .servers/installed
	$(BIN)/python deploy/farm.py

.env:
	$(PYTHON) deploy/passwords.py

.servers/installed: deploy/servers.py | .venv/installed
	$(INSTALL) --editable '.[farm]'
	$(BIN)/python deploy/servers.py
	touch $@

# Opentrons' simulator needs an older numpy than Evohedra does, so it has its own environment.
.opentrons/installed:
	$(PYTHON) -m venv .opentrons
	.opentrons/bin/python -m pip install --quiet opentrons==8.8.2 'pydantic<2.12'
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[chem]'
	touch $@

.venv/installed-docs: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[chem,docs]'
	touch $@ .venv/installed

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[chem,dev]'
	touch $@ .venv/installed
