PYTHON ?= python3
BIN := .venv/bin
SHARED := ../shared

.PHONY: demo test soak daemon-soak lint built-in

demo: .venv/train
	$(BIN)/cactus demo

test: .venv/dev
	$(BIN)/pytest -n 2 --dist loadfile

soak: daemon-soak

# Each prints its figures, and fails if it misses its target. Run them on an idle machine.
daemon-soak: .venv/dev
	status=0; for script in faults load event_log counting endurance; do \
		$(BIN)/python benchmarks/$$script.py || status=1; done; exit $$status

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
