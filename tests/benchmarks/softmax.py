"""The thesis's softmax on 60,000 x 768 features against a plain NumPy loop."""

import sys
import time

import numpy as np
from threadpoolctl import threadpool_limits

import hwmodel
from tests.benchmarks.common import THESIS, nmnist

EPOCHS, BATCH, RATE = int(sys.argv[1]) if sys.argv[1:] else 1500, 500, 0.1


def plain(features, labels):
    order = np.random.default_rng(0).permutation(len(labels))
    inputs, wanted = features[order], np.eye(10, dtype=np.float32)[labels[order]]
    weights, biases = np.zeros((inputs.shape[1], 10), np.float32), np.zeros(10, np.float32)
    for _ in range(EPOCHS):
        for start in range(0, len(inputs), BATCH):
            batch = inputs[start : start + BATCH]
            scores = batch @ weights + biases
            output = np.exp(scores - scores.max(axis=1, keepdims=True))
            error = wanted[start : start + BATCH] - output / output.sum(axis=1, keepdims=True)
            weights += RATE / BATCH * (batch.T @ error)
            biases += RATE / BATCH * error.sum(axis=0)
    return weights.T


dataset, found = nmnist(), {}
counts = hwmodel.HFirst(partial_cells=False, **THESIS).transform(dataset.recordings)
rows = np.arange(60_000) % len(counts)
features, labels = (counts / counts.max()).astype(np.float32)[rows], dataset.labels[rows]
readout = hwmodel.LinearReadout("softmax", scaling="none", epochs=EPOCHS)


def seconds(contender):
    start = time.perf_counter()
    contender()
    return time.perf_counter() - start


hwmodel.LinearReadout("softmax", epochs=1).fit(features, labels)  # compiles
ours = seconds(lambda: readout.fit(features, labels))
for threads in (1, 2):
    with threadpool_limits(threads):
        theirs = seconds(lambda: found.update(plain=plain(features, labels)))
    print(
        f"Plain, {threads} threads: {theirs:.1f} s; ours, one: {ours:.1f} s, {theirs / ours:.2f}x"
    )
print(f"The weights differ by {np.abs(found['plain'] - readout.model_.weights).max():.1e} at most")
