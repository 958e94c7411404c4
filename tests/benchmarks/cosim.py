"""The batch mode against cocotb on one core, then on all of the real recordings."""

import os
import tempfile
import time
from pathlib import Path

import hwmodel
from hwmodel.cosim.batch import Batch
from hwmodel.cosim.cases import save_cases
from hwmodel.cosim.runner import run_testbench
from hwmodel.fpga.verilog import to_verilog
from tests.benchmarks.common import nmnist, race

with tempfile.TemporaryDirectory() as name:
    folder, dataset = Path(name), nmnist()
    hwmodel.run_study("hfirst", data=dataset.name, folds=5, hardware=False, out=folder)
    model = hwmodel.load_model(folder / "model.npz")
    cases, batch = model.cases(dataset.recordings[:1]), Batch(to_verilog(model.gateware))
    rate = batch.run(cases).cycles / race({"batch": lambda: batch.run(cases)})["batch"].min()
    print(f"Batch: {rate:,.0f} cycles/s")

    save_cases(folder / "vectors.npz", cases)
    os.environ["BENCHMARK_FOLDER"] = name
    for simulator in ("verilator", "icarus"):
        tests = Path(__file__).with_name("per_cycle.py")
        run_testbench(
            tests, folder / "hfirst_core.v", simulator=simulator, out=folder
        ).passed_or_raise()
        for driver in ("per_cycle", "scoreboard"):
            theirs = float((folder / driver).read_text())
            print(f"cocotb {driver} on {simulator}: {theirs:,.0f} cycles/s, 1/{rate / theirs:.0f}")

    start = time.perf_counter()
    result = model.cosimulate(dataset.recordings, folder)
    print(
        f"{result['recordings']} recordings, {result['cycles']:,} cycles, "
        f"{result['mismatches']} mismatches: {time.perf_counter() - start:.0f} s"
    )
