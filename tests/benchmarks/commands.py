"""Each command and estimator in a process of its own: cold, warm, and on ten times the input.

Cold is with no kernel compiled and nothing built, but with the outside programs installed. Words
on the command line choose rows.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from hwmodel.core.files import cache_dir
from hwmodel.events.recording import make_events
from tests.benchmarks.common import outside_data
from tests.benchmarks.simulated import simulated

SMALL, LARGE = simulated(range(2000, 2500), range(100)), simulated(range(2000, 7000), range(1000))
LOAD = "import hwmodel; data = hwmodel.load_dataset('{}'); X, y = data.recordings, data.labels; "
FRAMES = LOAD + "X = hwmodel.Intensities().transform(X); "
COUNTS = LOAD + "X = hwmodel.HFirst().transform(X); "
DATA, FEW = (SMALL, LARGE), (10, 100)
QUICK = "--set sslca.n_epochs=1 --set sslca.n_spikes=10 --no-hardware"

# What runs, and its usual and its tenfold input.
JOBS = {
    "info": ("info {}", DATA),
    "run hfirst --no-hardware": ("run hfirst --data {} --no-hardware --out hfirst", DATA),
    "run sslca --no-hardware": (f"run sslca --data {{}} {QUICK} --out sslca", DATA),
    "The same, 77 and 768 neurons": (
        f"run sslca --data {SMALL} {QUICK} --set sslca.n_neurons={{}}",
        (77, 768),
    ),
    "run cnn_sinabs.nir --no-hardware": (
        f"run {outside_data()}/data/nir/cnn_sinabs.nir --data {{}} --no-hardware --out nir",
        DATA,
    ),
    "sweep of 6 points": (
        "sweep sweep-hfirst --data {} --set sweep.only.hfirst.leak=[20] --set "
        "sweep.only.hfirst.refractory=[1] --set sweep.only.readout.scaling=['none'] "
        "--set readout.epochs=100 --set description={now} --set seed={now}",
        DATA,
    ),
    "predict": ("predict hfirst/model.npz {}", DATA),
    "verilog": ("verilog hfirst/model.npz", ()),
    "cosim, 10 and 100 recordings": (
        f"cosim hfirst/model.npz --data {SMALL} --recordings {{}}",
        FEW,
    ),
    "power, 1 and 10 recordings": (
        f"power hfirst/model.npz --data {SMALL} --recordings {{}}",
        (1, 10),
    ),
    "spice, 8x2 and 8x20": ("spice sslca/model.npz --rows 8 --columns {}", (2, 20)),
    "nir": ("nir nir/model.npz", ()),
    "HFirst": (COUNTS, DATA),
    "HFirst, 110x82 and 346x260": (
        "import hwmodel; size = {}; events = hwmodel.read_events(f'{{size[0]}}.npy'); "
        "hwmodel.HFirst(size).transform([events] * 10)",
        ((110, 82), (346, 260)),
    ),
    "HFirst, 346x260, sparse and dense": (
        "import hwmodel; events = hwmodel.read_events('346.npy'); "
        "hwmodel.HFirst((346, 260)).transform([events[::{}]] * 10)",
        (10, 1),
    ),
    "HFirstTemplates": (LOAD + "hwmodel.HFirstTemplates().fit(X, y).predict(X)", DATA),
    "LinearReadout": (COUNTS + "hwmodel.LinearReadout().fit(X, y).predict(X)", DATA),
    "SSLCA": (FRAMES + "hwmodel.SSLCA().fit(X).transform(X)", DATA),
    "Cascade, one epoch": (LOAD + "hwmodel.Cascade(epochs=1).fit(X, y).predict(X)", DATA),
}


def measure(job, size, cache):
    text = job.format(size, now=time.time_ns() % 99991)
    arguments = ["-c", text] if text.startswith("import") else ["-m", "hwmodel", *text.split()]
    start, variables = time.perf_counter(), os.environ | {"HWMODEL_CACHE": str(cache)}
    with tempfile.TemporaryFile() as said:
        process = subprocess.Popen(
            [sys.executable, *arguments], env=variables, stdout=said, stderr=said
        )
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0, (said.seek(0), said.read().decode())
    return time.perf_counter() - start, usage.ru_maxrss / 1024


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    for width, height in [(110, 82), (346, 260)]:
        count, rng = 20 * width * height, np.random.default_rng(0)
        places = [rng.integers(0, side, count) for side in (width, height, 2)]
        np.save(f"{width}.npy", make_events(np.arange(count) * 1_000_000 // count, *places))
    for name, (job, sizes) in JOBS.items():
        if sys.argv[1:] and not any(word in name for word in sys.argv[1:]):
            continue
        shutil.rmtree(cache := Path(folder, "cache"), ignore_errors=True)
        cache.mkdir()
        (cache / "tools").symlink_to(cache_dir() / "tools")
        small, *large = sizes or [None]
        cold, warm, *rest = (measure(job, size, cache) for size in (small, small, *large))
        cells = [f"{cold[0]:.1f}", f"{warm[0]:.1f}", f"{warm[1]:.0f}"]
        for seconds, memory in rest:
            cells += [f"{seconds:.1f}", f"{memory:.0f}", f"{seconds / warm[0]:.1f}"]
        print("|", " | ".join([name, *cells, *[""] * (6 - len(cells))]), "|", flush=True)
