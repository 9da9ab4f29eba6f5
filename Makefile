PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint bench reference messages firmware

run: .venv/.run
	@exec $(BIN)/mercek serve $(ARGS)

# Each worker has one thread. tests/conftest.py says how many there are, and how they share the work.
# Tests start many processes, and without saved bytecode each would compile all that it imports.
PYTEST := PYTHONDONTWRITEBYTECODE= OMP_NUM_THREADS=1 $(BIN)/pytest -n auto --maxprocesses 8 --dist loadgroup --no-loadscope-reorder
test: .venv/.dev
	$(PYTEST) $(ARGS)
	$(if $(ARGS),,$(PYTEST) -p tests.on_postgres tests/webapp)

# The JavaScript checks need Node. Nothing else does.
lint: .venv/.dev node_modules/.package-lock.json
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/clang-format --dry-run --Werror hardware/firmware/mercek_mount/* tests/hardware/mounts/*.c
	npm run --silent check

bench: .venv/.dev
	@$(BIN)/python -m benchmarks.speed $(ARGS)

reference: .venv/.run
	$(BIN)/python -m mercek.reference > docs/operations.md

messages: .venv/.dev
	$(BIN)/python -m webapp.language.catalogues

# With SERIAL=/dev/ttyACM0, it also flashes the Uno.
firmware: .venv/.run
	$(BIN)/python -m hardware.firmware $(if $(SERIAL),--port $(SERIAL))

.venv/pyvenv.cfg:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Mercek needs Python 3.11 or newer: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml | .venv/pyvenv.cfg
	$(BIN)/python -m pip install --editable .
	@touch $@

.venv/.dev: pyproject.toml | .venv/pyvenv.cfg
	$(BIN)/python -m pip install $(PIP_ARGS) --editable '.[dev]'
	@touch $@ .venv/.run

node_modules/.package-lock.json: package-lock.json
	npm ci --no-audit --no-fund
