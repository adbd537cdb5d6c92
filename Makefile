PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint bench programs

demo: $(VENV)/.base programs
	@SAYSO="$(abspath $(BIN))/sayso" sh examples/demo.sh

test: $(VENV)/.dev programs
	$(BIN)/pytest -n auto --dist worksteal

lint: $(VENV)/.dev programs
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench:
	PYTHON="$(PYTHON)" sh benchmarks/run.sh $(if $(TRAFFIC),"$(TRAFFIC)")

programs:
	@$(PYTHON) src/sayso/effects/compiler.py

$(VENV)/.base: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

# uv installs the many optional packages in seconds, where pip takes minutes.
$(VENV)/.dev: $(VENV)/.base
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --editable '.[all]' --group dev
	@touch $@
