# Writes results.xml (JUnit). A mismatch also leaves a waveform, and fails the target.
SIM ?= icarus
PYTHON ?= python3

.PHONY: test
test:
	"$(PYTHON)" -m hwmodel testbench test_hfirst.py ../rtl/hfirst_core.v --simulator "$(SIM)"
