PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: demo quick test test-windows lint docs farm system-packages

demo: .venv/installed
	$(BIN)/evohedra demo

# The tests start hundreds of processes, and each would otherwise compile all that it imports.
unexport PYTHONDONTWRITEBYTECODE

quick: lint
	$(BIN)/pytest --quiet -n 2 -m 'not slow'

# Each step before pytest keeps at most one core busy, so they run side by side. The tests often
# wait for other processes, so three run at a time.
test:
	$(MAKE) --jobs .venv/installed-dev .opentrons/installed system-packages
	$(MAKE) --jobs lint docs .servers/installed
	$(BIN)/python tests/programs.py browser
	$(BIN)/pytest -n 3 --dist loadgroup

# Wine stands in for Windows.
test-windows: .wine/installed
	$(BIN)/python tests/programs.py browser
	$(BIN)/python tests/windows/wine.py wheel
	$(BIN)/pytest tests/windows/test_windows.py

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Any warning fails it: a broken link or anchor, a page that the index lacks, a bad docstring.
docs: .venv/installed-docs
	$(BIN)/sphinx-build --quiet --fresh-env --fail-on-warning docs site
	@echo "Open site/index.html in a browser."

system-packages:
	$(PYTHON) tests/programs.py packages

farm: .servers/installed
	$(BIN)/python deploy/farm.py

.env:
	$(PYTHON) deploy/passwords.py

.servers/installed: deploy/servers.py | .venv/installed-farm
	$(BIN)/python deploy/servers.py
	touch $@

.wine/installed: pyproject.toml tests/windows/wine.py | .venv/installed-dev
	$(PYTHON) tests/programs.py wine
	$(BIN)/python tests/windows/wine.py windows
	touch $@

# Opentrons' simulator needs an older numpy than Evohedra does, so it has its own environment.
.opentrons/installed:
	$(PYTHON) -m venv .opentrons
	.opentrons/bin/python -m pip install --quiet --no-compile opentrons==8.8.2 'pydantic<2.12'
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[chem]'
	touch $@

.venv/installed-docs: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[chem,docs]'
	touch $@ .venv/installed

.venv/installed-farm: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[chem,farm]'
	touch $@ .venv/installed

# Most modules of the libraries are never imported, and the others are compiled when they are.
.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --no-compile --editable '.[chem,dev,docs,farm]'
	touch $@ .venv/installed .venv/installed-docs .venv/installed-farm
