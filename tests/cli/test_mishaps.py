"""Ctrl-C, a full disk, a missing tool, two runs at once, and class names that look like code."""

import csv
import os
import re
import resource
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest

import hwmodel
from hwmodel.core.files import staged
from tests.support import SMALL, command, mostly_slow, write_bars

NAMES = ("<b>", "=1+1", "a b;c")


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def earlier(small_run, tmp_path):
    """A folder of results, which must end as it began."""
    before = contents(folder := shutil.copytree(small_run, tmp_path / "out"))
    yield folder
    assert contents(folder) == before


@pytest.mark.parametrize("to_all", mostly_slow([False, True], False))
@pytest.mark.parametrize("name", mostly_slow(["cosim", "sweep"], "cosim"))
def test_an_interrupt_leaves_nothing_behind(bars, earlier, tmp_path, name, to_all):
    """A terminal interrupts every process; a CI runner may terminate only the first."""
    lanes = f"--set=hardware.stamp_bits={17 + to_all}"  # no simulator for it is in the cache
    arguments = {
        "cosim": [earlier / "model.npz", lanes, "--out", earlier],
        "sweep": [
            "sweep-hfirst",
            "--data",
            bars,
            f"--set=seed={time.time_ns() % 9973}",
            "--jobs=2",
        ],
    }[name]
    options = {"stderr": subprocess.PIPE, "text": True, "cwd": tmp_path, "process_group": 0}
    with subprocess.Popen(
        [sys.executable, "-m", "hwmodel", name, *arguments], **options
    ) as process:
        while len(children := psutil.Process(process.pid).children(recursive=True)) < 3:
            assert process.poll() is None
            time.sleep(0.02)
        time.sleep(3 * (name == "sweep"))
        os.killpg(process.pid, signal.SIGINT) if to_all else process.terminate()
        said = process.communicate(timeout=30)[1]
    assert process.returncode == (130 if to_all else 143)
    assert said.endswith("hwmodel: interrupted; earlier results are as they were\n")
    assert "Traceback" not in said
    for child in psutil.wait_procs(children, timeout=2)[1]:
        with suppress(psutil.NoSuchProcess):
            assert child.status() == psutil.STATUS_ZOMBIE


def test_a_full_disk(bars, earlier):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))

    hwmodel.info(bars / "down/0.bin", plot=earlier.parent / "compiles.png")
    done = command("info", bars / "down/0.bin", "--plot", "--out", earlier, preexec_fn=limit)
    assert done.returncode == 1
    assert re.fullmatch(r"hwmodel: /.+: File too large", done.stderr.splitlines()[-1])


def test_a_missing_tool(earlier, tmp_path):
    bare = {"PATH": "", "HWMODEL_NO_DOWNLOAD": "1", "HWMODEL_CACHE": str(tmp_path / "cache")}
    bare["NUMBA_CACHE_DIR"] = str(hwmodel.core.files.cache_dir() / "numba")
    done = command("cosim", earlier / "model.npz", "--out", earlier, env=os.environ | bare)
    assert done.returncode == 1
    assert "verilator>=5.36 is not on PATH" in done.stderr.splitlines()[-1]


def test_two_writers_never_mix_their_files(tmp_path):
    def write(text):
        with staged(folder) as scratch:
            for i in range(100):
                (scratch / str(i)).write_text(text)

    for attempt in range(10):
        folder = tmp_path / str(attempt)
        with ThreadPoolExecutor() as threads:
            [*threads.map(write, "ab")]
        assert len({file.read_text() for file in folder.iterdir()}) == 1


@pytest.mark.parametrize("preset", mostly_slow(["hfirst", "sslca", "cascade-small"], "hfirst"))
def test_class_names_stay_text(tmp_path, preset):
    data, out = write_bars(tmp_path / "data", per_class=4, names=NAMES), tmp_path / "out"
    keys = {"hfirst": SMALL, "sslca": {"sslca.n_neurons": 6}}.get(preset, {"training.epochs": 1})
    report = hwmodel.run_study(preset, data=data, set=keys, hardware=False, out=out)
    assert set(report["data"]["classes"]) == set(NAMES)
    assert ">&lt;b&gt;</th>" in (out / "report.html").read_text()
    for file in [
        *out.rglob("*.v"),
        *out.rglob("*.cir"),
        *out.rglob("*.py"),
        *out.rglob("Makefile"),
    ]:
        lines = [line for line in file.read_text().splitlines() if "a b;c" in line or "1+1" in line]
        assert all(line.startswith(("//", "*")) for line in lines)
    rows = [*csv.reader(command("predict", out / "model.npz", data).stdout.splitlines())]
    assert len(rows) == 12
    assert {label for _, label in rows} <= {"<b>", "'=1+1", "a b;c", ""}
