PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt --editable
# Two processes share the cores. So PyTorch has one thread, and any more that a test asks for
# must sleep while they wait: spinning can make a call 30 times as slow.
# The install compiles no bytecode, so it must be kept, or each command under test compiles PyTorch.
PYTEST := OMP_NUM_THREADS=1 OMP_WAIT_POLICY=PASSIVE PYTHONDONTWRITEBYTECODE= $(BIN)/pytest
BENCHMARKS := startup lda kernels quality replication consensus plsa estimators scaling vae brackets averaging \
	compression glove completion ratings tools analysis coverage verdicts seeds validation coded missing_codes \
	effects large growth cluster meaning encoding commands words report workbench

.PHONY: install demo docs tutorials lint browser test test-all benchmarks

install: $(VENV)/.installed

demo: install
	$(BIN)/latentia demo

docs: $(VENV)/.installed-docs
	$(BIN)/python -m sphinx --fail-on-warning --quiet --fresh-env docs site
	@echo Open site/index.html in a browser.

tutorials: browser
	$(BIN)/python -m tests.tutorials $(if $(DATA),--data $(DATA))

lint: $(VENV)/.installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

browser: $(VENV)/.installed-test
	$(BIN)/python -m tests.browser

test: $(VENV)/.installed-test
	$(MAKE) --jobs 2 lint browser $(VENV)/.compiled
	$(PYTEST) --numprocesses 2 --dist loadfile

test-all: test $(VENV)/.installed-fuzz
	$(PYTEST) --numprocesses 2 --dist worksteal -m slow

benchmarks: $(VENV)/.installed-benchmark
	$(if $(DATA),,$(error Name the data folder: make benchmarks DATA=DIR))
	for name in $(BENCHMARKS); do \
		$(BIN)/python -m benchmarks.$$name --data $(DATA) || exit 1; \
	done

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

# Collecting compiles the libraries' bytecode: once and beside mypy, or else in both processes.
$(VENV)/.compiled: $(VENV)/.installed-test
	$(PYTEST) --collect-only --quiet --quiet
	touch $@

$(VENV)/.installed-%: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[$*]'
	touch $@
