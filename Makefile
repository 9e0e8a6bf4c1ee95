PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test lint

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev,train,scans,bags,cluster]"
	@# Without its dependencies: its readers need none, and it would hold rosbags back to an old release.
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --no-deps --only-binary :all: ouster-sdk || true
	touch $@

demo: install
	$(BIN)/climbcap demo

test: install
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -n 2

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy src
