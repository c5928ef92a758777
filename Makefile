PYTHON ?= python3
BIN := .venv/bin
PINS := -c constraints.txt

.PHONY: demo test check docs site benchmark

demo: .venv/product
	mkdir -p build
	$(BIN)/slopewise fit examples/penguins.csv --target sex -o build/model.json --report build/report.html
	$(BIN)/slopewise predict build/model.json examples/penguins.csv --keep species,sex -o build/predictions.csv
	head -n 4 build/predictions.csv

test: .venv/tools
	$(BIN)/pytest -q --numprocesses 2 --dist worksteal

check: .venv/tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/tools
	$(BIN)/python tests/manual.py

site: .venv/tools
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build --strict

benchmark: .venv-bench/peers .venv-adelie/peer
	.venv-bench/bin/python -m benchmarks $(NAME)

.venv/product: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q $(PINS) -e .
	touch $@

.venv/tools: .venv/product
	$(BIN)/pip install -q $(PINS) -e ".[dev]"
	touch $@

# Only the tests of the GPU path use it, and its usual build is several gigabytes.
.venv/torch: .venv/tools
	$(BIN)/pip install -q $(PINS) torch==2.13.0
	touch $@

.venv-bench/peers: pyproject.toml
	$(PYTHON) -m venv .venv-bench
	.venv-bench/bin/pip install -q -e ".[bench]"
	touch $@

.venv-adelie/peer:
	$(PYTHON) -m venv .venv-adelie
	.venv-adelie/bin/pip install -q adelie==1.1.52
	touch $@
