PYTHON ?= python3
BIN := .venv/bin
# On every core, where pip uses one. As for pip, a library's file for another Python is no error.
COMPILE := $(BIN)/python -m compileall -qq -j0 -x '/tests/' .venv/lib survcore pages || true

.PHONY: run test lint browser

run: .venv/installed
	$(BIN)/survcore $(ARGS)

# The tests share the cores as processes, so each keeps to one thread.
test: .venv/installed-dev browser
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n auto --maxprocesses 4 --dist worksteal $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Survcore needs Python 3.11 or later. Try: make run PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml requirements.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --no-compile --editable .
	$(COMPILE)
	touch $@

.venv/installed-dev: pyproject.toml requirements.txt requirements-dev.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --no-compile --editable '.[dev]'
	$(COMPILE)
	touch .venv/installed $@

# A Chromium on PATH is used as it is. Otherwise root installs Debian's, and anyone else gets Playwright's.
browser: .venv/installed-dev
	@command -v chromium >/dev/null \
	|| command -v chromium-browser >/dev/null || command -v google-chrome >/dev/null \
	|| { [ "$$(id -u)" = 0 ] && grep -qsx ID=debian /etc/os-release && apt-get update -qq \
	     && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends chromium; } \
	|| $(BIN)/playwright install --with-deps chromium
