PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
SOURCES := $(shell find service -name '*.py')

.PHONY: run test lint lint-playground bench npm-tools generators

run: $(VENV)/.installed
	@echo "Starting. The first start compiles the training loops in the background, so fits are slow for about a minute."
	$(BIN)/separatrix serve $(ARGS)

test: $(VENV)/.developing $(VENV)/.compiled
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal $(ARGS)

lint: $(VENV)/.developing
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --platform win32 --cache-dir .mypy_cache/win32
	$(BIN)/lint-imports

lint-playground: npm-tools
	node_modules/.bin/biome ci --error-on-warnings
	node_modules/.bin/tsc

bench: $(VENV)/.developing $(VENV)/.compiled
	$(BIN)/python -m benchmarks $(ARGS)

# The tests of the playground's accessibility skip without these.
npm-tools:
	npm install --no-package-lock --no-audit --no-fund --silent

# The tests of generated clients skip without these. The Python generator pins older libraries than ours.
generators: $(VENV)/.installed npm-tools
	$(PYTHON) -m venv $(VENV)/generator
	$(VENV)/generator/bin/pip install --quiet --disable-pip-version-check --requirement tests/clients/requirements.txt

$(VENV)/.installed: pyproject.toml constraints.txt
	@echo "Installing Separatrix and its dependencies into $(VENV). This can take a few minutes."
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) --editable '.[onnx,postgres,cluster]'
	touch $@

# The tests import few of these tools' modules, so compiling them all would be most of the wait.
$(VENV)/.developing: $(VENV)/.installed
	$(INSTALL) --no-compile --editable '.[dev]'
	touch $@

$(VENV)/.compiled: $(VENV)/.installed $(SOURCES)
	$(BIN)/python -m compileall -q service
	$(BIN)/separatrix compile
	touch $@
