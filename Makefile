PYTHON ?= python3
BIN := .venv/bin
INSTALL ?= $(BIN)/python -m pip install

.PHONY: demo serve test lint lowest

demo: .venv/has-askwell  ## Compare the defaults with the usual methods on digits, over HTTP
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

LOWEST ?= .venv-lowest
LOWEST_TESTS ?= $(addprefix tests/,ingest features datasets api usecases execution store) \
	--ignore=tests/api/test_openapi.py

lowest:  ## The demo and the main tests, with every dependency at its lower bound
	$(PYTHON) -m venv --clear $(LOWEST)
	$(LOWEST)/bin/python -m pip install --quiet uv
	$(LOWEST)/bin/uv pip compile --quiet --python $(LOWEST) --resolution lowest-direct \
		--only-binary :all: --no-binary liac-arff pyproject.toml -o $(LOWEST)/lowest.txt
	$(LOWEST)/bin/uv pip install --quiet --python $(LOWEST) -c $(LOWEST)/lowest.txt -e '.[test]'
	$(LOWEST)/bin/askwell demo --picture $(LOWEST)/demo.png
	$(LOWEST)/bin/pytest -q $(LOWEST_TESTS)

$(BIN)/python:
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "askwell needs Python 3.11 or later")'
	$(PYTHON) -m venv .venv

.venv/has-askwell: pyproject.toml | $(BIN)/python
	$(INSTALL) --quiet --editable .
	touch $@

.venv/has-%: pyproject.toml | $(BIN)/python
	$(INSTALL) --quiet --editable '.[$*]'
	touch $@ .venv/has-askwell
