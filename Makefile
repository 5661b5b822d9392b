PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo serve test lint

demo: .venv/has-askwell  ## Compare three strategies on digits, over HTTP
	$(BIN)/askwell demo

serve: .venv/has-askwell  ## The API, the dashboard and local workers
	$(BIN)/askwell serve

test: .venv/has-test
	$(BIN)/pytest -q -n 3 --dist worksteal

lint: .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

$(BIN)/python:
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "askwell needs Python 3.11 or later")'
	$(PYTHON) -m venv .venv

.venv/has-askwell: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@ .venv/has-askwell
