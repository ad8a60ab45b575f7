PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready

.PHONY: bench test-install bench-loops bench-scripted screenshots test-ssh demo test lint test-agents test-python test-srt crashes soak

demo: $(READY)
	$(BIN)/unstall demo

# The tests start hundreds of processes. Where Python may write no bytecode, each would compile the source again.
test: lint
	$(BIN)/python -m compileall -q tui
	$(BIN)/pytest -q -n auto --dist worksteal

# Installs real agents from npm and runs them offline. ONLY=codex picks tests by name.
test-agents: $(READY)
	for script in tests/real_agents/install_*.sh; do sh "$$script" || exit; done
	sh tests/real_agents/offline.sh $(BIN)/pytest -v -m real_agents -k '$(ONLY)' --timeout 900 tests/real_agents

# Runs the sandbox's tests on another Python, such as conda's or uv's own: make test-python PYTHON=PATH
test-python:
	$(PYTHON) -m venv --clear .cache/python
	.cache/python/bin/pip install -q -c constraints.txt -e '.[dev]'
	.cache/python/bin/pytest -q tests/sandbox

# Runs the sandbox's tests on sandbox-runtime. On Linux that needs bubblewrap, socat and ripgrep.
test-srt: $(READY)
	npm install --prefix .cache/srt --ignore-scripts --no-audit --no-fund @anthropic-ai/sandbox-runtime@0.0.78
	PATH="$(CURDIR)/.cache/srt/node_modules/.bin:$$PATH" $(BIN)/pytest -q -rs -m srt tests/sandbox

# Kills a worker at 200 random moments.
crashes: $(READY)
	$(BIN)/python -m benchmarks.crashes

# Follows a worker's memory, files and threads through 10,000 turns with faults.
soak: $(READY)
	$(BIN)/python -m benchmarks.soak

# Starts an sshd of its own on loopback, with throwaway keys.
test-ssh: $(READY)
	$(BIN)/pytest -s -m ssh --timeout 900 tests/app

# Compares unstall with its rivals on a real model: make bench-loops ARGS='humanevalpack.jsonl mine.jsonl --model NAME'
bench-loops: $(READY)
	sh benchmarks/install_first_release.sh
	sh benchmarks/loops/install_aider.sh
	$(BIN)/python -m benchmarks.loops run $(ARGS)

# Counts the tokens that this version and the first release send to a scripted model.
bench-scripted: $(READY)
	sh benchmarks/install_first_release.sh
	$(BIN)/python -m benchmarks.scripted .cache/first-release/bin/unstall $(BIN)/unstall

screenshots: $(READY)
	$(BIN)/python screenshots/take.py

# Times the installed product. ONLY='frame turn' picks parts, and WRITE=1 puts the results into docs/speed.md.
bench: $(READY)
	$(BIN)/python -m venv .cache/speed
	.cache/speed/bin/pip install -q -c constraints.txt .
	$(BIN)/python -m benchmarks.speed .cache/speed $(ONLY) $(if $(WRITE),--write)

# Installs from a wheel and from git, with pip and with uv, on each of PYTHONS. Needs uv.
test-install: $(READY)
	INSTALL_PYTHONS='$(or $(PYTHONS),python3.11 python3.13)' $(BIN)/pytest -v --timeout 900 tests/test_install.py

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -c constraints.txt -e '.[dev]'
	touch $@
