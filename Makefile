PYTHON ?= python3
BIN := .venv/bin
PARALLEL := --numprocesses 2 --dist loadfile --no-loadscope-reorder

.PHONY: install demo test test-oldest lint benchmark

install: .venv/installed

.venv/installed: setup.cfg pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

# `make demo VIDEOS=folder` runs it on your own videos.
demo: install
	$(BIN)/vqa-pipe demo $(if $(VIDEOS),"$(VIDEOS)")

test: install
	$(BIN)/pytest $(PARALLEL)

# The tests again, with every dependency at the lower bound that setup.cfg gives it.
test-oldest:
	$(PYTHON) -m venv build/oldest
	sed -nE 's/^ +([a-z0-9_]+)>=([0-9.]+).*/\1==\2/p' setup.cfg > build/oldest.txt
	build/oldest/bin/pip install --quiet --constraint build/oldest.txt --editable '.[dev]'
	build/oldest/bin/pytest $(PARALLEL)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: install
	$(BIN)/python -m benchmarks.speed $(if $(VIDEOS),"$(VIDEOS)")
