# Each target sets up what it needs: a virtual environment, the package, and gmsh's system libraries.

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
SHAPE ?= meshes/horseshoe.geo
OUT ?= out

.PHONY: demo test lint validate bench wheel-test picture

demo: $(VENV)/.package
	$(BIN)/fem-flow run "$(SHAPE)" -o "$(OUT)"

test: $(VENV)/.extra-dev
	$(BIN)/python -m pytest

lint: $(VENV)/.extra-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

validate: $(VENV)/.extra-validate
	$(BIN)/python validation/run_all.py

bench: $(VENV)/.extra-bench
	$(BIN)/python validation/run_all.py --benchmarks

wheel-test: $(VENV)/.extra-dev
	bash .ci/try-wheel $(BIN)/python

picture: $(VENV)/.package
	$(BIN)/fem-flow run meshes/horseshoe.geo -o "$(OUT)" --cells 20000 --seed 0
	cp "$(OUT)/overview.png" docs/overview.png

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.package: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	bash .ci/gmsh-libraries $(BIN)/python
	touch $@

$(VENV)/.extra-%: $(VENV)/.package
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[$*]"
	touch $@
