PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin

.PHONY: build demo test lint bench coverage

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --upgrade "pip>=25.1"

# One stamp for each dependency group of pyproject.toml.
$(VENV)/%.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --group $*
	touch $@

build: $(VENV)/demo.installed
	VIRTUAL_ENV=$(abspath $(VENV)) $(BIN)/maturin develop --release --locked --quiet

demo: build
	$(BIN)/python benches/demo.py

test: $(VENV)/test.installed build
	cargo test --locked --quiet
	$(BIN)/python -m pytest --quiet

lint: $(VENV)/test.installed
	cargo fmt --check
	PYO3_PYTHON=$(abspath $(BIN))/python cargo clippy --locked --quiet --all-targets --all-features -- -D warnings
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

bench: $(VENV)/bench.installed build
	$(BIN)/python benches/run.py $(CASES)

coverage: $(VENV)/test.installed build
	$(BIN)/python benches/run_coverage.py $(TABLES)
