PYTHON ?= python3
BIN := .venv/bin
SHARED := ../shared
PARALLEL := -n 3 --dist loadfile --no-loadscope-reorder

.PHONY: demo test install-check lowest fuzz results tracker-soak soak daemon-soak lint built-in reproduce reproduce-gaze reproduce-paper follow-peers

demo: .venv/train
	$(BIN)/cactus demo

test: .venv/dev
	$(BIN)/pytest $(PARALLEL)

install-check: .venv/dev
	$(BIN)/python benchmarks/install.py

# The tests on the lowest versions that pyproject.toml allows. TESTS=... runs some of them.
lowest: .venv/dev
	$(BIN)/uv pip compile --quiet pyproject.toml --extra train --resolution lowest-direct --only-binary :all: \
		--python $(BIN)/python > .venv/lowest.txt
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv/lowest
	$(BIN)/uv pip install --quiet --python .venv/lowest --editable '.[dev]' --constraints .venv/lowest.txt
	.venv/lowest/bin/pytest $(or $(TESTS),$(PARALLEL))

fuzz: .venv/dev
	$(BIN)/python benchmarks/fuzz.py

soak: tracker-soak daemon-soak fuzz

tracker-soak: .venv/dev
	CACTUS_SOAK=1 $(BIN)/pytest tests/behaviour tests/edge/kernels tests/sim/test_emulation.py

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

reproduce: results reproduce-gaze reproduce-paper

reproduce-paper: .venv/dev
	$(BIN)/python benchmarks/paper_results.py

reproduce-gaze: .venv/train
	$(BIN)/python benchmarks/gaze_tables.py $(SHARED)/data/mnist/mnist.npz

# Measures everything in docs/results.md again, and rewrites its tables. YOLO=model.onnx times that detector too.
results: .venv/dev .venv/peers
	rm -rf build
	status=0; for script in accuracy.py ablations.py "speed.py $(if $(YOLO),--yolo $(YOLO))" footprint.py headroom.py \
		"no_labels.py harvest" "no_labels.py hour" vectorised.py tables.py; do $(BIN)/python benchmarks/$$script || status=1; done; exit $$status

.venv/peers: | $(BIN)/python
	$(PYTHON) -m venv $@
	$@/bin/pip install --quiet trackers==2.6.1 onnxruntime

FOLLOWED ?= $(addprefix $(SHARED)/data/clips/,pets09-s2l1 tud-stadtmitte flies-three)
follow-peers: .venv/train .venv/contrib
	PYTHONPATH=.venv/contrib $(BIN)/python benchmarks/follow_peers.py $(FOLLOWED)

# KCF and CSRT come in an OpenCV that is also named cv2, so it stays off the path of everything else.
.venv/contrib: | $(BIN)/python
	$(BIN)/pip install --quiet --no-deps --target $@ opencv-contrib-python-headless

$(BIN)/python:
	$(PYTHON) -m venv .venv

# A stamp for each extra that has been installed.
.venv/train .venv/dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[$(@F)]'
	touch $@
