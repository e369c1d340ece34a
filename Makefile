# Every target sets up what it needs, uv included, inside this folder.
PYTHON ?= python3
UV := .uv/bin/uv
SYNC := $(UV) sync --frozen --inexact

.PHONY: demo test lint install dev

demo: install
	.venv/bin/moodwire demo

test: dev
	.venv/bin/pytest -q -n 2 --dist loadfile

lint: dev
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	PYTHONPATH=.types .venv/bin/lint-imports --no-cache

install: $(UV)
	$(SYNC) --no-dev $(if $(EXTRA),--extra $(EXTRA))

dev: $(UV)
	$(SYNC) --extra train

$(UV):
	$(PYTHON) -m venv .uv
	.uv/bin/pip install --quiet "uv>=0.14"
