"""The thesis's tables on the `real` or the `simulated` recordings, for parts of its grids.

`real-02` runs only the first and the third part.
"""

import sys
import time

import hwmodel
from tests.benchmarks.common import nmnist
from tests.benchmarks.simulated import simulated

PLAIN = {"variant": ["perceptron"], "readout.scaling": ["none"]}
SIZES = PLAIN | {"variant": ["perceptron", "other sizes"]}
CLASSIFIERS = ["perceptron", "softmax", "LIBSVM", "LIBLINEAR"]
LATER = ["later softmax", "later LIBSVM", "later primal", "later dual"]
BASE = {"sslca.n_epochs": [1], "sslca.n_spikes": [10], "sslca.bias": [0.3]}
BEST = {"hfirst.threshold": [100], "hfirst.refractory": [1], "hfirst.leak": [20]}


def without(key):
    return {each: BASE[each] for each in BASE if each != key}


# The network, the part of its grid, and words from the titles of the tables that the part is for.
PARTS = {
    "real": [
        ("hfirst", PLAIN, ["Table"]),
        (
            "hfirst",
            {"hfirst.threshold": [100, 200], "hfirst.refractory": [1, 10], "hfirst.leak": [25]}
            | {"readout.C": [1, 100]},
            ["Figures"],
        ),
        ("sslca", PLAIN | {"sslca.bias": [0.1, 0.3, 0.5]}, ["Table 5.1", "Table 5.2"]),
        ("sslca", SIZES | {"sslca.bias": [0.1, 0.3], "sslca.n_spikes": [10]}, ["Table 5.3"]),
        ("sslca", PLAIN | {"sslca.n_spikes": [10]}, ["Figure 5.1"]),
        (
            "sslca",
            {"variant": [*CLASSIFIERS, *LATER, "no bias", "convergence"], "readout.C": [1, 100]}
            | {"sslca.bias": [0.3], "sslca.n_spikes": [10, 30], "sslca.n_epochs": [1, 10]},
            ["Figures", "section", "epoch", "Stopping"],
        ),
    ],
    "simulated": [
        ("hfirst", PLAIN, ["Table"]),
        (
            "hfirst",
            BEST | {"readout.C": [1], "readout.scaling": ["pattern"]},
            ["Figures"],
        ),
        ("sslca", PLAIN | without("sslca.n_spikes"), ["Table 5.1"]),
        ("sslca", PLAIN | without("sslca.n_epochs"), ["Table 5.2"]),
        ("sslca", SIZES | BASE, ["Table 5.3"]),
        ("sslca", PLAIN | BASE | {"sslca.bias": [0, 0.3, 0.6]}, ["Figure 5.1"]),
        (
            "sslca",
            {"variant": [*CLASSIFIERS, *LATER], "readout.C": [1], "readout.scaling": ["feature"]}
            | BASE,
            ["Stopping"],
        ),
        ("sslca", BASE | PLAIN | {"variant": ["softmax", "no bias"]}, ["section"]),
    ],
}


def show(table):
    print(f"\n{table['title']}: {', '.join(table['columns'])}")
    for row in table["rows"]:
        cells = [cells.get(row) for cells in table["columns"].values()]
        print(f"| {row} |", *(f"{100 * c['accuracy']:.1f} |" if c else "|" for c in cells))


if __name__ == "__main__":
    for kind, _, chosen in (word.partition("-") for word in sys.argv[1:] or PARTS):
        data = {"data": nmnist().name, "folds": 5} if kind == "real" else {"data": simulated()}
        for i, (network, only, titles) in enumerate(PARTS[kind]):
            if chosen and str(i) not in chosen:
                continue
            start, out = time.perf_counter(), f"out/thesis-{kind}-{i}"
            found = hwmodel.run_sweep(
                f"thesis-{network}", set={"sweep.only": only}, out=out, **data
            )
            failed = [each["error"] for each in found["points"] if each["error"]]
            print(
                f"\n{out}: {len(found['points'])} points, {len(failed)} failed {failed[:1]}", end=""
            )
            print(f", {time.perf_counter() - start:.0f} s")
            for table in found["tables"]:
                if any(title in table["title"] for title in titles):
                    show(table)
            sys.stdout.flush()
