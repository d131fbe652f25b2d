PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench installs

demo: .venv/.dev
	$(BIN)/fitline fit examples/yield.csv
	$(BIN)/fitline predict examples/yield.csv --at 125

test: .venv/.dev
	$(BIN)/pytest -q -n 2

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# NIST=folder adds the table of correct digits; SUITES="core files" reruns only those sections.
bench: .venv/.bench
	$(BIN)/python -m benchmarks $(SUITES) $(if $(NIST),--nist $(NIST)) --write docs/benchmarks.md

installs: .venv/.dev
	bash .ci/installs

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
