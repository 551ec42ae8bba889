# Each target sets up what it needs: a virtual environment, the package, and gmsh's system libraries.

PYTHON ?= python$(shell cat .python-version)
PEER_PYTHON ?= python3.12
VENV ?= .venv
BIN := $(VENV)/bin
SHAPE ?= meshes/horseshoe.geo
OUT ?= out

.PHONY: demo test lint docs reference pictures validate validate-quick bench bench-quick wheel-test

demo: $(VENV)/.package
	$(BIN)/fem-flow run "$(SHAPE)" -o "$(OUT)"

test: $(VENV)/.extra-dev
	$(BIN)/python -m pytest

lint: $(VENV)/.extra-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.extra-docs
	$(BIN)/sphinx-build --quiet --fresh-env --fail-on-warning --conf-dir docs --doctree-dir build/doctrees . build/site
	@echo "Open build/site/index.html"

reference: $(VENV)/.extra-dev
	$(BIN)/python docs/tools/reference.py

pictures: $(VENV)/.extra-dev
	PYTHONPATH=validation $(BIN)/python docs/tools/pictures.py

validate: $(VENV)/.extra-validate
	$(BIN)/python validation/run_all.py

validate-quick: $(VENV)/.extra-validate
	$(BIN)/python validation/run_all.py --quick

bench: $(VENV)/.extra-bench $(VENV)/.peers
	$(BIN)/python validation/run_all.py --benchmarks

bench-quick: $(VENV)/.extra-bench
	$(BIN)/python validation/run_all.py --benchmarks --quick

wheel-test: $(VENV)/.extra-dev
	bash .ci/try-wheel $(BIN)/python

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.package: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	bash .ci/gmsh-libraries $(BIN)/python
	touch $@

# Two peers of the benchmarks have no build for a later Python.
$(VENV)/.peers: | $(BIN)/python
	$(PEER_PYTHON) -m venv $(VENV)/peers
	$(VENV)/peers/bin/python -m pip install --quiet --disable-pip-version-check point-cloud-utils polytopewalk
	touch $@

$(VENV)/.extra-%: $(VENV)/.package
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[$*]"
	touch $@
