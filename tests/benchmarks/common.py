"""Benchmarks print their figures; docs/benchmarks.md holds the current ones."""

import os
import sys
import time
from pathlib import Path

import numpy as np

import hwmodel

THESIS = {"threshold": 100, "leak": 20, "refractory": 1}


def outside_data():
    if not os.environ.get("HWMODEL_TEST_DATA"):
        sys.exit("Set HWMODEL_TEST_DATA to the folder of outside test data")
    return Path(os.environ["HWMODEL_TEST_DATA"])


def nmnist():
    return hwmodel.load_dataset(outside_data() / "data/nmnist-1100")


def race(contenders, rounds=15):
    """The seconds of each in each round, taking turns after one call to warm up."""
    seconds = {name: [] for name in contenders}
    for _ in range(rounds + 1):
        for name, contender in contenders.items():
            start = time.perf_counter()
            contender()
            seconds[name].append(time.perf_counter() - start)
    return {name: np.array(times[1:]) for name, times in seconds.items()}
