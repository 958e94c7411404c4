"""How close the camera simulator comes to real recordings. `--fit` also derives its defaults."""

import sys

import numpy as np
from sklearn.pipeline import make_pipeline

import hwmodel
from hwmodel.events.camera_fit import fit_camera
from tests.benchmarks.common import THESIS, nmnist, outside_data
from tests.support import read_mnist, training_recordings

FITTED = 200
dataset, (images, labels), camera = nmnist(), read_mnist(outside_data()), hwmodel.Camera()
real = list(training_recordings(dataset))
if "--fit" in sys.argv:
    print(repr(fit_camera(images[:FITTED], real[:FITTED])))

hfirst, sizes = hwmodel.HFirst(n_jobs=-1, **THESIS), []
for name, recordings in [
    ("real", real[FITTED:]),
    ("simulated", list(camera.record_all(images[FITTED:1000]))),
]:
    sizes.append([len(events) for events in recordings])
    every = np.concatenate(recordings)
    corners = (np.minimum(every["x"], 33 - every["x"]) < 3) & (
        np.minimum(every["y"], 33 - every["y"]) < 3
    )
    print(
        f"{name}, per recording: {np.mean(sizes[-1]):.0f} events, {every['p'].mean():.1%} ON, "
        f"{corners.sum() / len(recordings):.1f} in the 3x3 corners, "
        f"{hfirst.transform(recordings).sum(axis=1).mean():.0f} C1 spikes"
    )
print(f"Correlation of event counts: {np.corrcoef(sizes)[0, 1]:.3f}")

model = make_pipeline(hfirst, hwmodel.LinearReadout())
model.fit(camera.record_all(images[1000:11_000]), labels[1000:11_000])
score = model.score(dataset.recordings, dataset.labels)
print(f"Trained on 10,000 simulated recordings, tested on the 1,100 real ones: {score:.1%}")
