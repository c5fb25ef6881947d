PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin

.PHONY: build demo test lint bench sweep coverage docs wheel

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
	for level in best avx2 portable; do BOOTFOLD_SIMD=$$level cargo test --locked --quiet || exit; done
	$(BIN)/python -m pytest --quiet

lint: $(VENV)/test.installed
	cargo fmt --check
	cargo fmt --check --manifest-path fuzz/Cargo.toml
	PYO3_PYTHON=$(abspath $(BIN))/python cargo clippy --locked --quiet --all-targets --all-features -- -D warnings
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

bench: $(VENV)/bench.installed build
	$(BIN)/python benches/run.py $(CASES)

sweep: $(VENV)/bench.installed build
	$(BIN)/python benches/run_sweep.py $(CASES)

coverage: $(VENV)/test.installed build
	$(BIN)/python benches/run_coverage.py $(TABLES)

docs: $(VENV)/docs.installed build
	$(BIN)/python docs/figures.py
	$(BIN)/mkdocs build --quiet

# With the lowest version of each dependency that pyproject.toml allows.
wheel: $(VENV)/demo.installed
	rm -rf dist
	$(BIN)/maturin build --release --locked --quiet --interpreter $(BIN)/python --out dist
	$(PYTHON) -m venv dist/venv
	$(BIN)/python tests/lowest_versions.py > dist/lowest.txt
	dist/venv/bin/python -m pip install --quiet --constraint dist/lowest.txt dist/*.whl
	dist/venv/bin/python -I tests/installed.py
	dist/venv/bin/python -m pip install --quiet --constraint dist/lowest.txt pytest polars
	dist/venv/bin/python -I -m pytest --quiet --noconftest \
		tests/data/test_polars.py tests/data/test_memory_maps.py
