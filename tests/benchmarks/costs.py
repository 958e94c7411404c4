"""The fast energy model against netlists that it was not fitted on. `--fit` first fits it anew."""

import sys
from dataclasses import replace

import numpy as np

import hwmodel
from hwmodel.events.recording import as_recordings
from hwmodel.hfirst import network
from hwmodel.study.settings import load_study
from tests.benchmarks.common import nmnist
from tests.benchmarks.fitting import judge, netlist_activity, refit

FITTED, HELD_OUT = range(36), range(200, 210)
PRESETS = {
    "hfirst": ("hfirst", {}),
    "hfirst-thesis": ("hfirst-thesis", {}),
    "hfirst-templates": ("hfirst-templates", {}),
    "hfirst-accurate": ("hfirst-accurate", {"training.copies": 0}),
    "hfirst-low-energy": ("hfirst-low-energy", {"training.copies": 0}),
    "hfirst with 96 lanes": ("hfirst", {"hardware.lanes": 96}),
}


def drawn(seed):
    """Keys of a design from across the range that a sweep would cover."""
    rng = np.random.default_rng(seed)

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    orientations, downsample = pick(4, 6, 8, 12), pick(1, 1, 2)
    keys = {
        "prepare.downsample": downsample,
        "hfirst.sensor_size": [34 // downsample] * 2,
        "hfirst.orientations": orientations,
        "hfirst.kernel_size": pick(3, 5, 7, 7, 9),
        "hfirst.potential_bits": pick(9, 10, 12, 14, 16),
        "hfirst.threshold": pick(60, 100, 150, 200),
        "hfirst.leak": pick(2, 10, 25, 60),
        "hfirst.refractory": pick(0, 1, 5, 15),
        "hfirst.polarity": pick("on", "on", "both"),
        "hfirst.pool": pick(3, 4, 4, 8),
        "readout.classifier": pick("liblinear", "liblinear", "libsvm", "templates"),
        "readout.weight_bits": pick(4, 6, 8),
        "hardware.stamp_bits": pick(10, 15),
        "hardware.lanes": pick(None, None, None, 2, *(orientations << k for k in range(3))),
    }
    if 28 <= seed < 200 or seed >= 207:  # small designs with what the thesis lacks
        keys |= {
            "hfirst.orientations": pick(3, 4, 6),
            "hfirst.kernel_size": pick(3, 3, 5),
            "hfirst.pool": pick(4, 6),
            "hfirst.time_bins": pick(2, 3),
            "hardware.lanes": None,
            "readout.classifier": "liblinear",
            "readout.scaling": "feature",
            "readout.square_root": pick(True, True, False),
            "readout.keep": pick(1, 0.4),
            "readout.stop_margin": pick(None, 0.5),
        }
    return keys


def observe(changes, dataset, first, preset="hfirst"):
    """Pairs of the model's terms and the netlist's activity, for a recording and a short one."""
    study = load_study(preset, changes)
    recordings = study.prepare.apply(dataset.recordings)
    design = network.fit(study, network.encode(study, recordings[:300], 1), dataset.labels[:300], 0)
    chosen = [recordings[first], recordings[first + 1][:600]]
    costs = [design.costs(as_recordings([each])) for each in chosen]
    return list(zip(costs, netlist_activity(design.hardware([]), chosen), strict=True))


if __name__ == "__main__":
    if "--fit" in sys.argv:
        digits = hwmodel.load_dataset()
        refit([each for seed in FITTED for each in observe(drawn(seed), digits, 300 + 2 * seed)])

    real = nmnist()
    mixed = np.random.default_rng(0).permutation(len(real.labels))
    real = replace(real, recordings=real.recordings[mixed], labels=real.labels[mixed])
    designs = PRESETS | {f"design {seed}": ("hfirst", drawn(seed)) for seed in HELD_OUT}
    judge(
        (name, observe(changes, real, 300 + 2 * i, preset))
        for i, (name, (preset, changes)) in enumerate(designs.items())
    )
