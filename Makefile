PYTHON ?= python3
BIN = .venv/bin

.PHONY: demo test lint workshop site test-site

demo: .venv/.core
	$(BIN)/dagkit demo

test: .venv/.dev
	$(BIN)/pytest -q -n auto

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

workshop: .venv/.workshop
	$(BIN)/dagkit workshop

site: .venv/.site web/node_modules/.fetched web/wheels/.fetched
	$(BIN)/python -m web site

test-site: site .venv/.dev
	$(BIN)/pytest -q web/checks

web/node_modules/.fetched: web/package.json
	cd web && npm install --no-package-lock --ignore-scripts --omit=optional --no-audit --no-fund
	touch $@

# MarkupSafe has no WebAssembly wheel. Its Linux one serves, since the compiled part is optional.
web/wheels/.fetched: web/wheels.txt | $(BIN)/python
	rm -rf web/wheels
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --requirement $< --target web/wheels \
		--no-deps --no-compile --only-binary :all: --python-version 3.14 --ignore-requires-python \
		--platform pyemscripten_2026_0_wasm32 --platform manylinux2014_x86_64
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.core: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	touch $@

.venv/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[$*]'
	touch $@
