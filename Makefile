# Needs only Python 3.14. hwmodel fetches Verilator, Icarus, Yosys and ngspice when it needs them.
PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
unexport PYTHONDONTWRITEBYTECODE
BENCHMARKS ?= kernel disk cosim accuracy camera sslca sslca_accuracy devices wires spice costs link \
	formats poker sweep softmax beyond commands lif lif_accuracy lif_costs

.PHONY: demo test test-slow bitstreams lint bench rtl spice

demo: .venv/installed
	$(BIN)/hwmodel run hfirst --out out/demo

test: .venv/installed-dev
	$(BIN)/pytest -n auto --dist worksteal

test-slow: .venv/installed-dev
	$(BIN)/pytest -m slow

bitstreams: .venv/installed-dev
	$(BIN)/pytest -m bitstream -rP

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-dev
	for name in $(BENCHMARKS); do $(BIN)/python -m tests.benchmarks.$$name || exit; done

rtl: .venv/installed
	$(BIN)/hwmodel run hfirst --no-hardware --out out/rtl
	cp out/rtl/hfirst_core.v rtl/
	cp out/rtl/model.npz rtl/hfirst_model.npz

spice: .venv/installed-dev
	$(BIN)/python -m tests.sslca.example

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[boards,spice]'
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet --no-compile --group dev
	$(BIN)/pip install --quiet --no-deps spikingjelly==2.0.0  # the tests need no torchvision
	touch $@
