PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint

# The stamp is the last thing written, so an install that fails is tried again.
.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[test,lint]'
	touch $@

# An installed package has its bytecode. An editable one may not, and would be compiled at each start.
.PHONY: compiled bench
compiled: .venv/installed
	$(BIN)/python -m compileall -q coregov

demo: compiled
	$(BIN)/coregov demo

test: compiled
	$(BIN)/pytest -q -n auto --dist worksteal

.PHONY: test-flows
test-flows: compiled
	$(BIN)/pytest -q -n auto --dist worksteal -m 'flow and not slow'

.PHONY: test-long
test-long: compiled
	$(BIN)/pytest -q -n auto -m slow

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# lm-eval, PyTorch, Inspect and promptfoo are large, so they get an environment of their own.
.PHONY: test-harnesses
.venv-harnesses/installed: pyproject.toml
	$(PYTHON) -m venv .venv-harnesses
	.venv-harnesses/bin/pip install --quiet --editable . pytest 'lm-eval[hf]' inspect-ai openai model-signing certifi pyOpenSSL
	npm install --silent --ignore-scripts --prefix .venv-harnesses promptfoo@0.121.20
	touch $@

test-harnesses: .venv-harnesses/installed
	PATH="$(CURDIR)/.venv-harnesses/node_modules/.bin:$$PATH" .venv-harnesses/bin/pytest -q -m harness \
	  tests/importers/test_harnesses.py tests/importers/test_differential.py tests/systems/test_real_harnesses.py

.PHONY: test-cluster
test-cluster: compiled
	$(BIN)/pip install --quiet --editable '.[ray]' 'moto[server]'
	$(BIN)/pytest -q -m cluster tests/corpus

bench: compiled
	$(BIN)/pip install --quiet --editable '.[bench]'
	for name in size verify years audit corpus rows runner sandbox copies attempts weights noise; do $(BIN)/python bench/$$name.py || exit 1; done

.PHONY: schemas
schemas: .venv/installed
	for kind in record registry rows; do $(BIN)/coregov schema $$kind > docs/schemas/$$kind.json || exit 1; done

.PHONY: mutants
mutants: .venv/installed
	$(BIN)/python bench/mutants.py
