"""Each preset and read-out on the real recordings: five folds, the mean of three seeds."""

import warnings

import numpy as np
from sklearn.model_selection import StratifiedKFold

import hwmodel
from tests.benchmarks.common import THESIS, nmnist

warnings.filterwarnings("ignore", "Liblinear failed to converge")
dataset, SEEDS = nmnist(), (0, 1, 2)
for preset in (
    "hfirst",
    "hfirst-thesis",
    "hfirst-templates",
    "hfirst-accurate",
    "hfirst-low-energy",
):
    runs = [
        hwmodel.run_study(preset, data=dataset.name, folds=5, set={"seed": seed}, hardware=False)
        for seed in SEEDS
    ]
    for kind in ("float", "hardware"):
        figures = [100 * run["accuracy"][kind] for run in runs]
        print(f"{preset}, {kind}: {np.mean(figures):.1f}% from {np.round(figures, 2)}")

labels = dataset.labels
counts = hwmodel.HFirst(partial_cells=False, potential_bits=12, **THESIS).transform(
    dataset.recordings
)
folds = [
    fold
    for seed in SEEDS
    for fold in StratifiedKFold(5, shuffle=True, random_state=seed).split(labels, labels)
]
READOUTS = {
    "perceptron": {"classifier": "perceptron"},
    "softmax": {"classifier": "softmax"},
    "softmax, no bias": {"classifier": "softmax", "bias": False},
    **{f"LIBLINEAR {solver}": {"solver": solver} for solver in range(8)},
    "LIBSVM": {"classifier": "libsvm"},
}
print("| Read-out | none | pattern | feature |")
for name, options in READOUTS.items():
    cells = []
    for scaling in ("none", "pattern", "feature"):
        right = []
        for train, test in folds:
            readout = hwmodel.LinearReadout(scaling=scaling, **options).fit(
                counts[train], labels[train]
            )
            right.append(
                [
                    each.predict(counts[test]) == labels[test]
                    for each in (readout, readout.quantise())
                ]
            )
        cells.append("{:.1f} / {:.1f}".format(*100 * np.hstack(right).mean(axis=1)))
    print(f"| {name} | {' | '.join(cells)} |", flush=True)
