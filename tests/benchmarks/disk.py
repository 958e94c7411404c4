"""70,000 simulated recordings from disk to features, timed in a process of its own."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.benchmarks.common import THESIS
from tests.benchmarks.simulated import simulated


def measure(title, folder, *arguments):
    os.sync()
    for file in folder.rglob("*.bin"):  # out of the page cache, so that the disk is really read
        with file.open("rb") as opened:
            os.posix_fadvise(opened.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    start = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen([sys.executable, *arguments]).pid, 0)
    assert status == 0
    print(f"{title}: {time.perf_counter() - start:.1f} s, {usage.ru_maxrss / 1024:.0f} MiB at most")


with tempfile.TemporaryDirectory() as name:
    data = simulated()
    for n_jobs in (1, 2):
        script = (
            "import hwmodel, sys; recordings = hwmodel.load_dataset(sys.argv[1]).recordings; "
            f"counts = hwmodel.HFirst(n_jobs={n_jobs}, **{THESIS}).transform(recordings); "
            "assert len(counts) == 70_000"
        )
        measure(f"Disk to features, n_jobs={n_jobs}", data, "-c", script, data)
    for preset in ("hfirst", "hfirst-thesis"):
        command = ("run", preset, "--data", data, "--no-hardware", "--out", Path(name, "out"))
        measure(f"hwmodel run {preset} --no-hardware", data, "-m", "hwmodel", *command)
