PYTHON ?= python3
BIN := .venv/bin
HAS_CHROMIUM := { command -v chromium || command -v chromium-browser || command -v google-chrome \
                  || command -v chromium-headless-shell; } >/dev/null

# The tests compile the few libraries they import, once. Without bytecode, each of their processes would do it anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test collect lint browser headless-shell

run: .venv/compiled
	$(BIN)/survcore $(ARGS)

# The tests share the cores as processes, so each keeps to one thread.
test: .venv/installed-dev browser
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n auto --maxprocesses 4 --dist worksteal $(ARGS)

# Imports the tests, which leaves their bytecode for every worker.
collect: .venv/installed-dev
	$(BIN)/pytest --collect-only -qqq

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# The pip that comes with Python 3.11 takes twice as long as the newest.
$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Survcore needs Python 3.11 or later. Try: make run PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --upgrade pip

.venv/installed: pyproject.toml requirements.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --no-compile --editable .
	touch $@

.venv/installed-dev: pyproject.toml requirements.txt requirements-dev.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --no-compile --editable '.[dev]'
	touch .venv/installed $@

# On every core, where pip uses one. As for pip, a library's file for another Python is no error.
.venv/compiled: .venv/installed
	$(BIN)/python -m compileall -qq -j0 -x '/tests/' .venv/lib survcore pages || true
	touch $@

# A Chromium on PATH is used as it is. Otherwise root installs Debian's, and anyone else gets Playwright's.
browser: .venv/installed-dev
	@$(HAS_CHROMIUM) || $(MAKE) headless-shell
	@$(HAS_CHROMIUM) || $(BIN)/playwright install --with-deps chromium

# Chromium without its window, which opens a page in two thirds of the time. Only root on Debian gets it.
headless-shell:
	@command -v chromium-headless-shell >/dev/null \
	|| { [ "$$(id -u)" = 0 ] && grep -qsx ID=debian /etc/os-release && apt-get update -qq \
	     && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends chromium-headless-shell; } \
	|| true
