"""`sweep-beyond` on simulated recordings of images that the real recordings do not show."""

import hwmodel
from tests.benchmarks.simulated import simulated

if __name__ == "__main__":
    data = simulated(range(2000, 8000), range(100, 2100))
    keys = {"sweep.validation_fraction": 0.853}  # which leaves 880 to train on, as five folds do
    keys["sweep.test"] = "none"
    for point in hwmodel.run_sweep("sweep-beyond", data=data, set=keys, out="out/beyond")["points"]:
        accuracy, energy_j = point["validation"]["accuracy"], point["energy"]["active_j"]
        print(f"| {point['variant']} | {accuracy:.1%} | {energy_j * 1e6:.1f} µJ |")
