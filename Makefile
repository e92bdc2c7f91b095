PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: install demo test test-all benchmarks

install: $(VENV)/.installed

demo: install
	$(BIN)/latentia demo

test: $(VENV)/.installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest

test-all: test
	$(BIN)/pytest -m slow

benchmarks: $(VENV)/.installed-benchmark
	$(if $(DATA),,$(error Name the data folder: make benchmarks DATA=DIR))
	for name in startup lda plsa estimators scaling vae averaging compression glove completion; do \
		$(BIN)/python -m benchmarks.$$name --data $(DATA) || exit 1; \
	done

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

$(VENV)/.installed-%: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[$*]'
	touch $@
