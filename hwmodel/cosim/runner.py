"""Running a cocotb testbench under Icarus or Verilator, installed if need be."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch
from xml.etree import ElementTree

from cocotb_tools.runner import get_runner

from ..core.errors import HwmodelError, InputError
from ..core.files import StrPath, read_bytes, write_atomically
from ..toolchain.programs import require
from .results import RESULTS, WAVEFORMS

PROGRAMS = {"icarus": "iverilog", "verilator": "verilator"}


class Verdict(NamedTuple):
    passed: int
    failures: list[str]
    waveform: Path | None

    def passed_or_raise(self) -> int:
        if self.failures:
            raise HwmodelError(f"{'; '.join(self.failures)}. Waveform: {self.waveform}")
        if not self.passed:
            raise HwmodelError("no test ran: every one was skipped")
        return self.passed


def run_testbench(
    testbench: StrPath,
    verilog: StrPath,
    *,
    simulator: str = "icarus",
    out: StrPath = ".",
) -> Verdict:
    """Run the cocotb tests in a Python file, with the Verilog's first module as the top.

    Writes `results.xml` (JUnit) into `out`. After a failure the tests run again to leave a
    waveform there, so that passing runs do not pay for one.
    """
    if simulator not in PROGRAMS:
        raise InputError(f"cocotb runs under {' or '.join(PROGRAMS)}, not {simulator!r}")
    testbench, out, source = Path(testbench).absolute(), Path(out), read_bytes(verilog)
    if not testbench.is_file():
        raise InputError(f"{testbench}: no such file")
    top = first_module(source, verilog)
    settings = require(PROGRAMS[simulator]).variables | {"MAKEFLAGS": ""}
    # cocotb's runner passes on this process's environment and import path, and nothing else.
    with (
        tempfile.TemporaryDirectory() as name,
        patch.dict(os.environ, settings),
        patch.object(sys, "path", [str(testbench.parent), *sys.path]),
    ):
        os.environ.pop("PYTEST_CURRENT_TEST", None)  # under pytest the runner would exit for us
        # Or cocotb compiles every library anew, and leaves the result in its installed folder.
        os.environ.setdefault("COCOTB_REWRITE_ASSERTION_FILES", "test_*.py *_test.py")
        workshop = Path(name)
        (workshop / Path(verilog).name).write_bytes(source)
        for stale in WAVEFORMS:
            (out / stale).unlink(missing_ok=True)
        arguments = (testbench.stem, workshop / Path(verilog).name, simulator, top)
        results = _simulate(*arguments, workshop / "plain", waves=False)
        write_atomically(out / RESULTS, results.read_bytes())
        tree, waveform = ElementTree.parse(results), None
        failures = [
            (problem.get("message") or problem.get("error_msg") or "failed").splitlines()[0]
            for problem in tree.iter()
            if problem.tag in ("failure", "error")
        ]
        if failures:
            _simulate(*arguments, workshop / "waves", waves=True)
            for dump in [*workshop.glob("waves/*.fst"), *workshop.glob("waves/*.vcd")]:
                waveform = out / f"mismatch{dump.suffix}"
                shutil.move(dump, waveform)
    unpassed = len(failures) + len(tree.findall(".//skipped"))
    return Verdict(len(tree.findall(".//testcase")) - unpassed, failures, waveform)


def first_module(source: bytes, path: StrPath) -> str:
    code = re.sub(rb"//[^\n]*|/\*.*?\*/", b" ", source, flags=re.DOTALL)
    found = re.search(rb"\bmodule\s+(\w+)", code)
    if not found:
        raise InputError(f"{path}: holds no Verilog module")
    return found[1].decode()


def _simulate(
    module: str, verilog: Path, simulator: str, top: str, folder: Path, *, waves: bool
) -> Path:
    runner, log, results = get_runner(simulator), folder.with_suffix(".log"), folder / RESULTS
    # The runner reports a failed program by raising, or by exiting; the results file tells which.
    with suppress(RuntimeError, SystemExit, subprocess.CalledProcessError):
        runner.build(
            sources=[verilog],
            hdl_toplevel=top,
            build_dir=folder,
            build_args=["-Wno-fatal"] if simulator == "verilator" else [],
            timescale=("1ns", "1ps"),
            waves=waves,
            log_file=log,
        )
        runner.test(
            module, top, build_dir=folder, results_xml=str(results), waves=waves, log_file=log
        )
    if not results.exists():
        lines = log.read_text(errors="replace").splitlines()
        raise HwmodelError("\n".join([f"{simulator} could not run {verilog.name}:", *lines[-15:]]))
    return results
