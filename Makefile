PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test check bench

demo: .venv/installed
	TIEBREAK_HOME=.demo $(BIN)/tiebreak demo $(if $(PORT),--port $(PORT))

test: .venv/installed-dev
	$(BIN)/pytest --numprocesses 3 --dist worksteal $(ARGS)

check: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-bench .tools/phoenix/installed .tools/released/installed
	$(BIN)/python -m benchmarks --phoenix .tools/phoenix/bin/phoenix \
		--released .tools/released/bin/tiebreak $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt -e .
	@touch $@

.venv/installed-%: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt -e '.[$*]'
	@touch $@

.tools/router .tools/agent: .tools/%: examples/%/requirements.txt
	$(PYTHON) -m venv $@
	$@/bin/pip install --quiet --disable-pip-version-check -r $<
	@touch $@

# Release 0.1, which the benchmarks measure against.
.tools/released/installed:
	$(PYTHON) -m venv .tools/released
	git show aa8ae8b:constraints.txt >.tools/released/constraints.txt
	.tools/released/bin/pip install --quiet --disable-pip-version-check \
		-c .tools/released/constraints.txt "git+file://$(CURDIR)@aa8ae8b"
	@touch $@

# Phoenix needs older OpenTelemetry packages than Tiebreak does.
.tools/phoenix/installed: benchmarks/phoenix-requirements.txt
	$(PYTHON) -m venv .tools/phoenix
	.tools/phoenix/bin/pip install --quiet --disable-pip-version-check -r $<
	@touch $@
