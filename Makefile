PYTHON ?= python3
BIN := .venv/bin
SHARED := ../shared

.PHONY: demo test lint built-in

demo: .venv/train
	$(BIN)/cactus demo

test: .venv/dev
	$(BIN)/pytest -n 2 --dist loadfile

lint: .venv/dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

built-in: .venv/train
	$(BIN)/python -m cactus_training.built_in $(SHARED)/data/thermal-sky/train

$(BIN)/python:
	$(PYTHON) -m venv .venv

# A stamp for each extra that has been installed.
.venv/train .venv/dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[$(@F)]'
	touch $@
