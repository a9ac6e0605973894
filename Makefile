# The interpreter that makes the environment: Python 3.11 to 3.13.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed

.PHONY: install demo test test-quick lint bench gpu-check

install: $(INSTALLED)

# pip 24.1 and later reject the metadata of omegaconf 2.0, which fairseq requires.
# As a variable, the constraints also reach the environment in which fairseq is compiled.
$(INSTALLED): pyproject.toml setup.py constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 14))' || \
		{ echo "Python 3.11 to 3.13 is needed: make PYTHON=python3.12 ..."; exit 1; }
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet pip==24.0
	PIP_CONSTRAINT=$$($(BIN)/python -c 'import pathlib; print(pathlib.Path("constraints.txt").resolve().as_uri())') \
		 $(BIN)/python -m pip install --editable '.[dev]'
	touch $@

demo: $(INSTALLED)
	$(BIN)/fairseq-curriculum demo

test: $(INSTALLED)
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

test-quick: $(INSTALLED)
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal --quick

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(INSTALLED)
	$(BIN)/python -m benchmarks $(ONLY)

gpu-check: $(INSTALLED)
	$(BIN)/python -m benchmarks.gpu_check $(ONLY)
